"""Rehearsal, and the rules that stop a roll-out."""
