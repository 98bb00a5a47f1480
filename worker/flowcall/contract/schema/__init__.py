"""JSON Schema declarations: read once, then used to check and repair values at a bounded cost.

jsonschema-rs decides what is valid. It cannot be interrupted, so the cost of each check is counted
beforehand and taken from a budget.
"""
