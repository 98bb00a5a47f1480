"""Workers under load."""
