"""Runs one call: its journal, its effects and the masking of what comes out."""
