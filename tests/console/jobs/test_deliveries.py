"""A job's page shows how its result fares on the way to a `replyTo` URL."""

from playwright.sync_api import expect

from tests.console.browser import PHONE, button, overflows, region
from tests.support.http import ok, serve_api
from tests.support.queue import inline
from tests.support.servers.webhooks import SECRET, delivery_of, in_turn
from tests.support.upstream import Answer


def test_a_failed_delivery_is_shown_and_sent_again(deployment, visits_to, upstream):
    upstream.routes["/t0ken"] = in_turn(Answer(reset=True), Answer(status=410))
    with serve_api(deployment, start_worker=True, webhook_secret=SECRET) as api:
        call = inline("return {}", replyTo={"url": f"{upstream.url}/t0ken"})
        job_id = ok(api.engine.post("/v1/calls", json=call))["id"]
        delivery_of(api, job_id, "failed")

        page = visits_to(api.url).open("oncall", f"/jobs/{job_id}", viewport=PHONE)
        card = region(page, "Deliveries")
        expect(card).to_contain_text(f"failed {upstream.url.removeprefix('http://')}")
        expect(card.get_by_role("row")).to_contain_text(["Answer", "reset: the connection", "410"])
        assert ("t0ken" in page.content(), overflows(page)) == (False, False)
        button(card, "Send now").click()
        expect(card).to_contain_text("delivered")
        expect(button(card, "Send now")).to_have_count(0)
        page.close()
