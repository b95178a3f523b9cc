"""Every address that these tests could reach is a loopback server of their own."""

import asyncio
import ssl
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import psutil
import pytest
import trustme

from crawler.middlewares.download_handler import _GuardedResolver
from crawler.middlewares.errors import RequestDisallowedError
from crawler.middlewares.scope import Scope
from derlem.practice.site import Response


def test_robots_txt_cannot_redirect_to_a_private_address(crawl, start_site):
    mock_site = start_site()
    other_site = start_site()
    mock_site.rules["/robots.txt"] = Response("", 302, {"location": other_site.url})
    assert "private address" in crawl(mock_site, "/").problems[0].cause
    assert other_site.requests == []


def test_a_name_is_checked_by_the_address_that_it_resolves_to():
    async def resolve():
        await _GuardedResolver(Scope("http://example.com")).resolve("localhost", 80)

    with pytest.raises(RequestDisallowedError, match="private address"):
        asyncio.run(resolve())


def test_an_unknown_certificate_is_refused(crawl):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        report = crawl(SimpleNamespace(url=f"https://127.0.0.1:{server.server_port}"))
        server.shutdown()
    assert "TLS certificate is not valid" in report.problems[0].cause


def test_a_crawl_listens_on_no_port(crawl, site):
    def list_listening_addresses():
        return {connection.laddr for connection in psutil.Process().net_connections() if connection.status == "LISTEN"}

    before = list_listening_addresses()
    during = []
    site.rules["/filmler-tum/"] = lambda path, default_reply: during.append(list_listening_addresses()) or default_reply
    crawl(site)
    assert during == [before]


def test_a_proxy_is_used_with_its_credentials(crawl, mock_site, start_site, product, monkeypatch):
    proxy = start_site(lambda path: Response(product("A", ["a"])))
    monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//u:p@"))
    monkeypatch.setenv("no_proxy", "")
    assert crawl(mock_site, "/").healthy
    assert (mock_site.requests, {request.headers["proxy-authorization"] for request in proxy.requests}) == (
        [],
        {"Basic dTpw"},
    )


def test_headers_may_be_as_long_and_as_many_as_browsers_allow(crawl, mock_site, product):
    headers = {"content-security-policy": "script-src" + " a.example" * 3000} | {f"x-{n}": "1" for n in range(200)}
    mock_site.rules["/"] = Response(product("Kettle", ["bir"]), headers=headers)
    assert crawl(mock_site, "/").problems == []


def test_a_retry_through_a_proxy_keeps_the_credentials(crawl, mock_site, start_site, product, monkeypatch):
    proxy = start_site(lambda path: Response(product("A", ["a"]), 500 if len(proxy.requests) == 1 else 200))
    monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//u:p@"))
    monkeypatch.setenv("no_proxy", "")
    assert crawl(mock_site, "/").healthy
    assert [request.headers["proxy-authorization"] for request in proxy.requests[:2]] == ["Basic dTpw"] * 2


def test_public_only_refuses_even_the_named_host(crawl, mock_site):
    assert "private address" in crawl(mock_site, "/", plan={"public_only": True}).problems[0].cause
    assert mock_site.requests == []
