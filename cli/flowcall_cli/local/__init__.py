"""A Redis, a worker, an API and a key on one's own machine."""
