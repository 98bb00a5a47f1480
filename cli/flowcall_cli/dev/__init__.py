"""The parts of `flowcall dev`."""
