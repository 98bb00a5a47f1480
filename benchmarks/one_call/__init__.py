"""What one call costs, on an idle worker."""
