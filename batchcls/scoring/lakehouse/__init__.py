"""Keeping a labelled Delta or Iceberg table in step with its source, a commit a run."""
