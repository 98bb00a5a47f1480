"""The conversation of `flowcall chat`, and its two faces."""
