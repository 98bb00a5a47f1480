"""A function's requests: where they may go, and how they travel."""
