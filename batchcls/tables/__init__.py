"""Rows from and to each file format. Knows nothing of models."""
