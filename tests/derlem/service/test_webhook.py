import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydantic import SecretStr

from derlem.api.datasets import ExportRequest
from derlem.api.jobs import insert_job
from derlem.service import webhook
from derlem.service.digests import post_schedule_digest
from derlem.service.scheduler import queue_due_crawls


@pytest.fixture
def receiver():
    """Follows Discord's rules. `/redirect/CODE` redirects to the webhook, and a GET answers 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.respond(200)

        def do_POST(self):
            server.request_count += 1
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if self.path.startswith("/redirect/"):
                self.respond(int(self.path.removeprefix("/redirect/")))
            elif self.headers["user-agent"].startswith("Python-urllib"):
                self.respond(403)
            elif not body.get("content"):
                self.respond(400)
            else:
                server.deliveries.append((self.headers["user-agent"], body))
                self.respond(204)

        def respond(self, status):
            self.send_response(status)
            self.send_header("Location", "/api/webhooks/1/secret")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.deliveries = []
        server.request_count = 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def job(conn):
    return insert_job(conn, ExportRequest(version="v2.2"), "films")


def test_discord_and_slack_get_the_fields_that_they_display(receiver, job):
    webhook.post_failed_job(f"{receiver.url}/api/webhooks/1/secret", job)
    [(user_agent, body)] = receiver.deliveries
    assert user_agent.startswith("DiscordBot (")
    assert body["content"] == body["text"] == f"derlem: job {job.id} (export) failed"


def test_a_redirect_repeats_the_post(receiver, job, caplog):
    for status in (301, 302, 307, 308):
        webhook.post_failed_job(f"{receiver.url}/redirect/{status}", job)
    assert [body["job"]["id"] for _, body in receiver.deliveries] == [job.id] * 4
    assert caplog.messages == []


def test_a_redirect_that_asks_for_a_get_is_logged_as_a_failure(receiver, job, caplog):
    webhook.post_failed_job(f"{receiver.url}/redirect/303", job)
    assert (receiver.deliveries, caplog.messages) == ([], ["The webhook failed: HTTPError 303"])


def test_a_schedule_posts_each_change_in_one_digest(receiver, project, practice, run_attempt):
    def set_webhook(path):
        project.settings.webhook_url = SecretStr(receiver.url + path)

    project.crawl_site("beyazperde", base_url=practice.url, delay=0, source="films")
    schedule = project.add_schedule("films", "@daily", delay=0, digest=True, now=True)
    deleted_card = practice.films[0].cards.pop()
    practice.films[1].cards[0].text += " ek"
    practice.rebuild_site()
    set_webhook("/redirect/303")  # this post fails, so the next one includes its changes
    queue_due_crawls(project)
    [job] = project.list_unfinished_jobs()
    assert run_attempt(job.id).status == "succeeded"
    assert (receiver.request_count, receiver.deliveries) == (1, [])

    set_webhook("/api/webhooks/1/secret")
    for _ in range(2):
        post_schedule_digest(project, schedule.id)
    [(_, body)] = receiver.deliveries
    assert body["text"] == "derlem: reviews of films: 1 edited, 1 gone"
    assert [change["change"] for change in body["digest"]["changes"]] == ["edited", "gone"]
    assert deleted_card.text not in json.dumps(body, ensure_ascii=False)
