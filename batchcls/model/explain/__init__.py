"""The phrases that drove a label."""
