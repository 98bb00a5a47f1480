"""One module per group of routes, each found by the app.

A module has a `router`, made by `new_router`. It may also have `lifespan(app)`, an async context
manager for resources of its own, which is entered once the shared services are ready.
"""
