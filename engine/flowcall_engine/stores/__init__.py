"""Where flows and conversations are kept."""
