"""A line between the browser and the API that a test can cut."""

import contextlib
import socket
import socketserver
import threading
from urllib.parse import urlsplit


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._target = urlsplit(url).hostname, urlsplit(url).port
        self._lock = threading.Lock()
        self._open = []
        self._is_cut = False
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def cut(self):
        """Drops every connection, and each new one until `mend`."""
        with self._lock:
            self._is_cut = True
            _hang_up(*self._open)

    def mend(self):
        self._is_cut = False

    def close(self):
        self.cut()
        self.shutdown()
        self.server_close()

    def finish_request(self, near, _):
        with self._lock:
            if self._is_cut:
                return
            self._open.append(near)
        with socket.create_connection(self._target) as far:
            back = threading.Thread(target=_pass_on, args=(far, near), daemon=True)
            back.start()
            _pass_on(near, far)
            back.join()


def _pass_on(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    _hang_up(source, sink)


def _hang_up(*ends):
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
