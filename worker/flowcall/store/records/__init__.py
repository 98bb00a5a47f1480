"""Job records and the index by which they are searched."""
