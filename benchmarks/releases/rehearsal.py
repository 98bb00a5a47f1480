"""Rehearsing 500 jobs, beside making 500 queued calls one after another, median."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks.support.figures import Figure, interleaved, milliseconds
from benchmarks.support.rig import Rig

_TOTAL = "return { response: { total: parameters.n * 2 + EXTRA } };"
_SOURCES = {
    "no request": _TOTAL,
    "one request": "await (await fetch(`${parameters.url}&n=${parameters.n}`)).json();" + _TOTAL,
}
_PARAMETERS = {"properties": {"n": {"type": "integer"}, "url": {"type": "string"}}}


def measure(rig: Rig) -> Iterator[Figure]:
    _ = rig.worker
    jobs = rig.size(500, quick=30)
    for kind, source in _SOURCES.items():
        name = kind.replace(" ", "_")
        live, draft = (
            {"name": name, "parameters": _PARAMETERS, "source": source.replace("EXTRA", extra)}
            for extra in ("0", "(parameters.n % 10 ? 0 : 1)")
        )
        rig.api.send("PUT", f"/v1/functions/{name}", live)
        rig.api.send("POST", f"/v1/functions/{name}/publish")
        rig.api.send("PUT", f"/v1/functions/{name}", draft)
        trials = {
            "calls": partial(milliseconds, partial(_call, rig, name, jobs)),
            "rehearsal": partial(milliseconds, partial(_rehearse, rig, name, jobs)),
        }
        calls, rehearsal = map(median, interleaved(trials, rig.size(3, quick=1)).values())
        yield Figure(f"{kind}: {jobs} calls, one after another", calls, "ms")
        yield Figure(f"{kind}: a rehearsal of {jobs} jobs", rehearsal, "ms")
        yield Figure(f"{kind}: rehearsal / calls", rehearsal / calls, "times", at_most=1)


def _call(rig: Rig, name: str, jobs: int) -> None:
    url = rig.slow_url(0)
    for number in range(jobs):
        result = rig.client.call({"function": name, "parameters": {"n": number, "url": url}})
        if result.response != {"total": number * 2}:
            raise RuntimeError(f"A call went wrong, so there is no figure: {result}")


def _rehearse(rig: Rig, name: str, jobs: int) -> None:
    found = rig.api.send("POST", f"/v1/functions/{name}/rehearse", {"limit": jobs})
    if (found["replayed"], found["different"]) != (jobs, jobs // 10):
        raise RuntimeError(f"The rehearsal went wrong, so there is no figure: {found['summary']}")
