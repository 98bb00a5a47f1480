"""JSON and YAML text, read into plain values that remember their lines."""
