import json
import socket

import pytest
from playwright.sync_api import expect

from crawler.middlewares.scope import Scope
from derlem.practice.server import serve_site
from derlem.practice.site import Response

HOST = "shop.example"
PRODUCT = {
    "@context": "https://schema.org",
    "@type": "Product",
    "name": "Termos",
    "review": [
        {"@type": "Review", "author": name, "reviewBody": text, "reviewRating": {"ratingValue": rating}}
        for name, text, rating in (("ayşe", "Sıcak tutuyor, çok iyi.", 5), ("can", "Kapağı sızdırıyor.", 2))
    ],
}


@pytest.fixture
def site_url(monkeypatch):
    """Resolves a made-up name to this test's loopback server, and lets only that origin count as public."""
    html = f'<html><script type="application/ld+json">{json.dumps(PRODUCT)}</script><h1>Termos</h1></html>'
    with serve_site(lambda path: Response(html) if path == "/termos" else Response("", 404)) as url:
        port = int(url.rpartition(":")[2])
        resolve_address = socket.getaddrinfo

        def resolve(host, *arguments, **options):
            if host not in (HOST, "127.0.0.1"):
                raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
            return resolve_address("127.0.0.1", *arguments, **options)

        monkeypatch.setattr(socket, "getaddrinfo", resolve)
        monkeypatch.setattr(Scope, "allows_connection", lambda _, *origin: origin == (HOST, port, "127.0.0.1"))
        monkeypatch.setenv("no_proxy", "*")
        yield f"http://{HOST}:{port}"


def test_a_url_is_previewed_and_a_mistyped_source_is_corrected_and_removed(
    page, project, site_url, click_button, finish_job, check_layout
):
    page.goto("/sites")
    page.get_by_label("Site or URL").fill("nowhere")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("no site 'nowhere'")
    expect(page.get_by_label("Site or URL")).to_have_value("nowhere")
    page.get_by_label("Site or URL").fill(f"{site_url}/termos")
    page.get_by_label("Language").fill("TR")
    click_button("Preview")
    expect(page.get_by_role("region", name="Preview")).to_contain_text("Kapağı sızdırıyor.")
    check_layout()
    assert project.list_source_names() == []

    page.get_by_label("Site or URL").fill(f"{site_url}/temros")
    page.get_by_label("Source name").fill("temros")
    page.get_by_text("More options").click()
    page.get_by_label("Seconds between requests").fill("0")
    click_button("Start crawl")
    assert finish_job().status == "failed"
    expect(page.get_by_role("button", name="Run again")).to_be_visible()
    page.get_by_role("link", name="temros").click()
    page.get_by_text("Correct this source").click()
    page.get_by_label("Name", exact=True).fill("Termos yorumları")
    page.get_by_label("Site or URL").fill(f"{site_url}/termos")
    click_button("Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Termos-yorumları")
    click_button("Run again")
    assert finish_job().outcome == "2 reviews: 2 new, 0 edited, 0 gone."

    page.goto("/sources/Termos-yorumları")
    click_button("Remove the source")
    click_button("Remove the source", page.get_by_role("alertdialog"))
    finish_job()
    assert project.list_source_names() == []
