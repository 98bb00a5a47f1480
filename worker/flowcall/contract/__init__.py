"""Definitions, calls and results, and the checks between them. No I/O."""
