"""Whole-process benchmarks beside the rivals. `docs/benchmarks.md` gives the method."""
