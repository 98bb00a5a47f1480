"""What tracing costs a worker: trivial calls from a full queue, with every call sampled."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median
from unittest.mock import patch

import psutil
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.support.contenders import Contender
from benchmarks.support.cpu import cpu_ms
from benchmarks.support.figures import Figure, interleaved
from benchmarks.support.rig import Rig, open_rig

_SPANS_OF_A_CALL = 2


def measure(rig: Rig) -> Iterator[Figure]:
    # Two spans for each call fill the SDK's batches of 512, so each round pays for its own export.
    count, rounds = rig.size(1536, quick=20), rig.size(9, quick=1)
    with _receiver() as (url, batches), open_rig(quick=rig.quick) as other:
        with patch.dict(os.environ, {"OTEL_EXPORTER_OTLP_ENDPOINT": url}):
            traced = other.worker
        trials = {
            "tracing off": partial(_drain, rig.worker, count),
            "tracing on": partial(_drain, traced, count),
        }
        samples = interleaved(trials, rounds)
        traced.processes[0].terminate()  # which exports the rest
        traced.processes[0].wait(60)
    if (arrived := sum(map(_count_spans, batches))) < _SPANS_OF_A_CALL * count * rounds:
        raise RuntimeError(f"Only {arrived} spans arrived, so there is no figure.")

    for name, taken in samples.items():
        yield Figure(name, median(rate for rate, _ in taken), "calls/s")
        yield Figure(f"{name}: CPU per call", median(cpu for _, cpu in taken), "ms")
    pairs = list(zip(*samples.values(), strict=True))
    lost = median(1 - on[0] / off[0] for off, on in pairs)
    yield Figure("rate lost", 100 * lost, "%", at_most=15)
    yield Figure(
        "CPU added", 100 * median(on[1] / off[1] - 1 for off, on in pairs), "%", at_most=15
    )


def _drain(worker: Contender, count: int) -> tuple[float, float]:
    """The calls a second, and the ms of CPU for each in the worker, its sandboxes and Redis."""
    (process,) = worker.processes
    redis = psutil.Process(worker.queue.connection.info()["process_id"])
    watched = [process, *process.children(), redis]
    before = cpu_ms(watched)
    seconds = worker.drain(count)
    return count / seconds, (cpu_ms(watched) - before) / count


@contextmanager
def _receiver() -> Iterator[tuple[str, list[bytes]]]:
    """It only keeps what it is sent, since a real collector has cores of its own."""
    batches: list[bytes] = []

    class Keeper(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            batches.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response_only(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Keeper) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", batches
        finally:
            server.shutdown()


def _count_spans(batch: bytes) -> int:
    groups = ExportTraceServiceRequest.FromString(batch).resource_spans
    return sum(len(scope.spans) for group in groups for scope in group.scope_spans)
