"""One module per group of routes. The app finds each one's `router`, made by `new_router`."""
