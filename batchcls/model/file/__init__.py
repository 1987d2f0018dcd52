"""The model file: what it holds, opening it, and keeping its versions."""
