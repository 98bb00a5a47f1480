"""The queue: the RQ worker, the client, recovery and delivery."""
