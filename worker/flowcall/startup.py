"""Keeps Python's garbage collector from slowing a process's start and end.

Imports make a great many objects and next to no garbage. Looking through them again and again
takes a fifth of the time that they take.
"""

import atexit
import gc

# New objects between two collections. Python's own 700 are fewer than a batch of calls holds.
_WHILE_STARTING, _WHILE_SERVING = 100_000, 5000


def begin_starting() -> None:
    """Makes collections rare. A command calls it first, and a server later `finish_starting`."""
    gc.set_threshold(_WHILE_STARTING)
    atexit.register(gc.freeze)  # or Python would look through them once more as it exits


def finish_starting() -> None:
    """Collects more often from now on, and never again among what has been loaded."""
    gc.freeze()
    gc.set_threshold(_WHILE_SERVING)
