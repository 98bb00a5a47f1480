"""Finds a call's secrets, in any of their forms, and hides them."""
