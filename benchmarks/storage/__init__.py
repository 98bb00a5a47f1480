"""What calls cost Redis."""
