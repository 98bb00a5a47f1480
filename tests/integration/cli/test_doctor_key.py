import json

from tests.support.queue import KEY, inline

OTHER_KEY = "another key that is long enough"


def test_doctor_tries_the_key_on_what_is_stored(cli, deployment):
    def stored(key):
        done = cli("doctor", "--json", redis_url=deployment.url, key=key)
        [found] = [one for one in json.loads(done.stdout)["findings"] if one["check"] == "stored"]
        return done.returncode, found["status"], found["detail"]

    deployment.start_worker()
    with deployment.client() as client:
        assert client.call(inline("")).status == "ok"
    code, status, detail = stored(OTHER_KEY)
    assert (code, status, "1 of the 1 recent results" in detail) == (0, "warning", True)

    deployment.set_static("billing", {"apiKey": "sesame"})
    code, status, detail = stored(OTHER_KEY)
    assert (code, status, '"billing"' in detail) == (1, "failure", True)
    code, status, detail = stored(f"{OTHER_KEY},{KEY}")
    assert (code, status, "flows: 1, recent results: 1" in detail) == (0, "ok", True)
