"""Reads a flow, noting every mistake with its place."""
