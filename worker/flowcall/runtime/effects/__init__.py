"""What a function can ask the host for, one module each."""
