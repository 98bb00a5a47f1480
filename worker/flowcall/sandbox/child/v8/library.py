"""Loads the shared library, and says how V8 is to be started."""

import ctypes
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_FLAGS = [
    "--single-threaded",  # so a step's thread does all of its work, and is charged for it
    "--max-semi-space-size=4",
    # The default of 400 supposes that another thread compiles, and that code lives long.
    "--invocation-count-for-maglev=2000",
    # Single-threaded, V8 would never give a pool's pages back.
    "--no-memory-pool",
    "--no-large-page-pool",
    "--no-validate-asm",  # or "use asm" would still reach the WebAssembly compiler
    "--no-flush-bytecode",  # the next call needs it
    # Or the text given to `eval` or `new Function` would outlive the call, with any secret in it.
    "--no-compilation-cache",
    # Nothing runs in an isolate between steps, and no collection spans two calls.
    "--no-minor-gc-task",
    "--no-incremental-marking",
    "--no-memory-reducer",
]
if sys.platform == "darwin":
    _FLAGS.append("--stack-size=400")  # a thread has 512 KB there
FLAGS = " ".join(_FLAGS).encode()

_spec = find_spec("py_mini_racer")
if _spec is None or _spec.origin is None:
    raise ModuleNotFoundError("mini-racer is not installed")
_FOLDER = Path(_spec.origin).parent
ICU_DATA = bytes(_FOLDER / "icudtl.dat")
_PATH = str(_FOLDER / f"libmini_racer.{'dylib' if sys.platform == 'darwin' else 'so'}")
_slow, _quick = ctypes.CDLL(_PATH), ctypes.PyDLL(_PATH)


def bind(name: str, returns: Any, *takes: Any, slow: bool = False) -> Callable[..., Any]:
    """A function of the library. Raises AttributeError if that does not export it.

    Only a `slow` one lets other threads run Python meanwhile, which costs more than most take.
    """
    function = (_slow if slow else _quick)[name]
    function.restype, function.argtypes = returns, takes
    return function
