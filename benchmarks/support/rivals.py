"""Other ways to run a source in another process, each behind the thinnest client that works."""

import json
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.support.rig import Rig

_FOLDER = Path(__file__).parents[1] / "workerd"
_WORKERD = _FOLDER / "node_modules/.bin/workerd"
_EVALUATOR = """
import sys
from py_mini_racer import MiniRacer
with MiniRacer() as isolate:
    for line in sys.stdin:
        print(isolate.eval(line), flush=True)
"""


class Workerd:
    """One kept connection over a unix socket, with no HTTP library's time in the figure."""

    def __init__(self, rig: Rig) -> None:
        if not _WORKERD.exists():
            raise RuntimeError("workerd is not installed. `make bench` installs it.")
        self.version = subprocess.check_output([_WORKERD, "--version"], text=True).splitlines()[0]
        path = str(rig.folder / "workerd.sock")
        with socket.create_server(path, family=socket.AF_UNIX) as listener:
            command = [_WORKERD, "serve", _FOLDER / "config.capnp", "--experimental"]
            command.append(f"--socket-fd=http={listener.fileno()}")
            server = subprocess.Popen(command, pass_fds=[listener.fileno()])
        rig.stack.enter_context(server)
        rig.stack.callback(server.terminate)
        self._socket = rig.stack.enter_context(socket.socket(socket.AF_UNIX))
        self._socket.connect(path)
        self._answers = rig.stack.enter_context(self._socket.makefile("rb"))

    def call(self, source: str, parameters: Any, name: str | None = None) -> Any:
        body = json.dumps({"source": source, "parameters": parameters, "name": name}).encode()
        head = b"POST / HTTP/1.1\r\nHost: workerd\r\nContent-Length: %d\r\n\r\n" % len(body)
        self._socket.sendall(head + body)
        status, length = self._answers.readline(), 0
        while line := self._answers.readline().strip():
            if line.lower().startswith(b"content-length:"):
                length = int(line.partition(b":")[2])
        if b" 200 " not in status:
            raise RuntimeError(f"workerd answered {status!r}, so there is no figure")
        return json.loads(self._answers.read(length))


class WarmEval:
    """One isolate in a child process, used again and again: no isolation, limits or checks."""

    def __init__(self, rig: Rig) -> None:
        command = [sys.executable, "-c", _EVALUATOR]
        self._child = rig.stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )

    def call(self, source: str, parameters: Any) -> Any:
        line = f"JSON.stringify(((parameters) => {{ {source} }})({json.dumps(parameters)}))\n"
        self._child.stdin.write(line.encode())
        self._child.stdin.flush()
        return json.loads(self._child.stdout.readline())
