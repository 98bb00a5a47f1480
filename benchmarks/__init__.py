"""Measurements of flowcall as it ships. `python -m benchmarks --help` lists them."""
