"""Supervised child processes that hold the V8 isolates."""
