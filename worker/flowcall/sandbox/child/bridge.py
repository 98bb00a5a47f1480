"""The process's half of an isolate's synchronous calls; kernel/bridge.ts is the other half."""

import codecs
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from flowcall.sandbox.child.v8.isolates import CompiledScript, V8Isolate

_MORE, _NOTE, _NATIVE, _MODULE, _NEXT, _FAILED, _REJECTION, _SOURCE, _SPOILT, _PROGRAM = range(10)
_FIRST = 16
_PACKAGES = "packages.js"  # as the linker names them
# The module that does the preloading, and those that it or the libraries load.
_FOR_PRELOADING = ("preloading", "require", "intl", "buffer", "encoding")
# Most functions make a request. Each module here adds a little to every call's context.
_EARLY = ("fetch",)
_MAX_BYTES = 2 * 32 * 1024 * 1024
_UTF16 = codecs.lookup("utf-16-le").name  # loads it while files can still be read
_write_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


class Library(NamedTuple):
    """All that an isolate can be given. It is read before the process is confined."""

    kernel: CompiledScript
    modules: Mapping[str, CompiledScript]
    natives: Mapping[str, Callable[..., Any]]

    def preload(self, libraries: tuple[str, ...]) -> bytes:
        """The input that has the kernel load these before any call."""
        names = *libraries, *_FOR_PRELOADING
        sources = {name: self.modules[name].source.decode() for name in names}
        return json.dumps({"preload": {"libraries": libraries, "sources": sources}}).encode()


def make_library(bundles: Mapping[str, str], natives: Mapping[str, Callable[..., Any]]) -> Library:
    """Wraps each helper bundle as a script that an isolate can run."""
    modules = {name: CompiledScript(_wrap(source.encode())) for name, source in bundles.items()}
    early = b",".join(b"%b:%b" % (name.encode(), modules[name].source) for name in _EARLY)
    kernel = b"(function(sandbox,module,exports){%b\n;return sandbox.entry})({early:{%b}},{},{})"
    return Library(CompiledScript(kernel % (bundles["kernel"].encode(), early)), modules, natives)


def packages_script(bundle: bytes) -> CompiledScript:
    """Wraps the bundle of a function's packages in the same way."""
    source = b"%b\n//# sourceURL=%b" % (_wrap(bundle), _PACKAGES.encode())
    return CompiledScript(source, is_helper=False)


def _wrap(bundle: bytes) -> bytes:
    return b"(function(module,exports,require){%b\n})" % bundle


class Bridge:
    """Answers one call's requests for natives and scripts, through a buffer that both can see."""

    def __init__(
        self,
        isolate: V8Isolate,
        library: Library,
        packages: CompiledScript | None,
        on_note: Callable[[bytes], None],
    ) -> None:
        self._isolate = isolate
        self._head = isolate.buffer[:8].cast("i")
        self._piece = isolate.buffer[8:-1]
        self._packages = packages
        self._library = library
        self._on_note = on_note
        self._request = bytearray()
        self._reply = memoryview(b"")
        self._reply_kind = _FAILED

    def serve(self) -> None:
        """Takes the piece in the buffer, and leaves a piece of the reply there if one is due."""
        kind = self._head[0]
        if kind == _NEXT:
            self._write_piece()
            return
        # A stack overflow can cut a request short, so each one marks its start.
        if kind & _FIRST:
            self._request.clear()
            kind -= _FIRST
        if len(self._request) < _MAX_BYTES:
            self._request += self._piece[: 2 * self._head[1]]
        if kind == _MORE:
            return
        request = self._request.decode(_UTF16, "replace")
        self._request.clear()
        if kind == _NOTE:
            self._on_note(request.encode())
            return
        self._reply_kind, reply = self._answer(kind, request)
        self._reply = memoryview(reply.encode(_UTF16, "surrogatepass"))
        self._write_piece()

    def _answer(self, kind: int, request: str) -> tuple[int, str]:
        if kind == _REJECTION:
            return kind, "handed over" if self._isolate.hand_over_rejection() else ""
        if kind == _PROGRAM:
            return kind, "handed over" if self._isolate.hand_over_program() else ""
        if kind == _SPOILT:
            self._isolate.spoil()
            return kind, ""
        name, _, arguments = request.partition(" ")
        script = self._packages if name == _PACKAGES else self._library.modules.get(name)
        if script and kind == _MODULE:
            return kind, "handed over" if self._isolate.hand_over(script) else ""
        if script and kind == _SOURCE:
            return kind, "" if self._isolate.hand_over_source(script) else script.source.decode()
        if kind != _NATIVE or name not in self._library.natives:
            return _FAILED, f"There is no helper called {name}"
        try:
            value = self._library.natives[name](*json.loads(arguments))
            reply = _write_json(value)
        except ValueError as error:
            return _FAILED, str(error)
        except Exception as error:  # its text is about Python, which tells an author nothing
            return _FAILED, f"{name} cannot take these arguments ({type(error).__name__})"
        if 2 * len(reply) > _MAX_BYTES:
            return _FAILED, f"The result of {name} is over the limit of 32 MB"
        return kind, reply

    def _write_piece(self) -> None:
        size = len(self._piece)
        piece, rest = self._reply[:size], self._reply[size:]
        self._piece[: len(piece)] = piece
        self._head[0] = _MORE if rest and self._reply_kind != _FAILED else self._reply_kind
        self._head[1] = len(piece) // 2
        self._reply = rest or memoryview(b"")
