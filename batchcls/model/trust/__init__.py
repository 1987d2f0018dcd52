"""From probabilities to a label, and how far to trust it: thresholds, the teacher, drift."""
