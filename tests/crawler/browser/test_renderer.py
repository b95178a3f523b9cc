import asyncio
import json
import time

import pytest

from crawler.browser import renderer, tab
from crawler.extraction.page import Document
from crawler.middlewares import scope
from crawler.middlewares.rate_limit import MAX_CONCURRENCY
from derlem.practice.site import PracticeSite, Response

PAGE_WITH_LOADER = """<div id="all"></div><script>
let page = 0;
const add = (text) => all.insertAdjacentHTML("beforeend",
  `<div style="height: 900px" itemscope itemtype="https://schema.org/Review">
  <p itemprop="reviewBody">${text}</p></div>`);
const load = () => fetch("/api?page=" + ++page).then((reply) => reply.json()).then((texts) => texts.forEach(add));
</script>"""


def reply_from_api(path, _):
    page = int(path.partition("=")[2])
    return json.dumps([f"Yorum {page}"] if page <= 3 else [])


def test_only_pages_that_need_it_are_rendered(crawl, start_site, films, read_stored, browser):
    site = start_site(PracticeSite(films, scripted_every=50))
    report = crawl(site)
    assert (report.healthy, report.rendered, len(read_stored("id"))) == (True, 3, 43)
    assert len(site.list_paths("^/filmler/film-1/kullanici")) == 3
    films[0].cards[0].text = "Değişti"  # behind a page whose own HTML is as it was
    assert crawl(site).edited == 1


@pytest.mark.parametrize(
    "trigger",
    [
        '<button onclick="load()">Daha fazla yorum</button><script>load()</script>',
        "<script>load(); onscroll = () => scrollY + innerHeight > document.body.offsetHeight - 50 && load()</script>",
        "<script>setTimeout(() => [1, 2, 3].forEach((n) => add('Yorum ' + n)), 700)</script>",
        # The page's clock is advanced, as after a long wait for the rate limit.
        "<script>performance.now = () => 1e6; setTimeout(() => [1, 2, 3].forEach(load), 700)</script>",
        """<script>const ask = new XMLHttpRequest(); ask.open("GET", "/api?page=9"); ask.send();
        ask.onload = () => JSON.parse(ask.response).forEach((text) => { add(text); next() });
        const next = () => { ask.open("GET", "/api?page=" + ++page); ask.send() }; next()</script>""",
    ],
    ids=["load more", "infinite scroll", "timer", "late timer", "XMLHttpRequest"],
)
def test_everything_that_a_page_loads_is_stored(crawl, mock_site, read_stored, browser, trigger):
    mock_site.rules = {"/": PAGE_WITH_LOADER + trigger, "/api.*": reply_from_api}
    assert crawl(mock_site, "/").healthy
    assert read_stored("text") == ["Yorum 1", "Yorum 2", "Yorum 3"]


def test_the_browser_gets_no_images_fonts_or_private_addresses(crawl, start_site, read_stored, browser):
    mock_site = start_site()
    other_site = start_site()
    localhost_url = other_site.url.replace("127.0.0.1", "localhost")
    mock_site.rules = {
        "/": f"""{PAGE_WITH_LOADER}<img src="/poster.png">
            <style>@font-face {{font-family: f; src: url(/f.woff)}} p {{font-family: f}}</style>
            <iframe src="{other_site.url}/frame"></iframe><script src="{localhost_url}/a.js"></script>
            <link rel="prefetch" href="{other_site.url}/prefetch"><script>
            fetch("{other_site.url}/fetch"); fetch("/hop"); navigator.sendBeacon("{other_site.url}/beacon");
            new WebSocket("{other_site.url.replace("http", "ws")}/socket"); window.open("{other_site.url}/popup");
            new Worker(URL.createObjectURL(new Blob(['fetch("{other_site.url}/worker")'])));
            add("Yorum"); setTimeout(() => location = "{other_site.url}/away", 100)</script>""",
        "/hop": Response("", 302, {"location": other_site.url}),
    }
    crawl(mock_site, "/")
    assert read_stored("text") == ["Yorum"]
    assert (other_site.requests, mock_site.list_paths("png|woff")) == ([], [])


@pytest.mark.parametrize(
    "script",
    [
        """<script>location = "/away"</script><script src="/late.js"></script>""",
        """<script src="/late.js"></script><script>window.stop()</script>""",
        """<script defer src="/late.js"></script>""",
    ],
)
def test_a_page_that_leaves_stops_or_defers_while_it_loads_is_rendered_at_once(
    crawl, mock_site, read_stored, browser, script
):
    mock_site.rules = {
        "/": PAGE_WITH_LOADER + script,
        "/late.js": Response('add("Yorum")', 200, {"content-type": "text/javascript"}),
    }
    crawl(mock_site, "/")
    assert read_stored("text") == ["Yorum"]
    assert mock_site.list_paths("^/($|away)") == ["/"]


def test_blocked_images_do_not_use_up_a_pages_requests(crawl, mock_site, read_stored, browser, monkeypatch):
    monkeypatch.setattr(tab, "_MAX_REQUESTS_PER_STEP", 2)
    images = "".join(f'<img src="/{n}.png">' for n in range(5))
    mock_site.rules = {
        "/": f"{PAGE_WITH_LOADER}{images}<script>onload = () => setTimeout(load)</script>",
        "/api.*": reply_from_api,
    }
    crawl(mock_site, "/")
    assert read_stored("text") == ["Yorum 1"]


def test_a_page_is_not_done_while_it_is_still_reading_a_reply(crawl, mock_site, read_stored, browser, monkeypatch):
    # A busy machine delivers responses late. This simulates that with an interval, which is not tracked.
    slow_response_script = """{ const late = (value) => new Promise((done) => setInterval(done, 700, value));
        const { fetch } = window, { json } = Response.prototype;
        window.fetch = (url) => fetch(url).then(late);
        Response.prototype.json = function () { return json.call(this).then(late); }; }"""
    monkeypatch.setattr(tab, "_PAGE_SCRIPT", slow_response_script + tab._PAGE_SCRIPT)
    mock_site.rules = {"/": f"{PAGE_WITH_LOADER}<script>load()</script>", "/api.*": reply_from_api}
    crawl(mock_site, "/")
    assert read_stored("text") == ["Yorum 1"]


def test_a_page_that_polls_for_ever_is_still_read(crawl, mock_site, read_stored, browser, monkeypatch):
    monkeypatch.setattr(tab, "_PAGE_SCRIPT", tab._PAGE_SCRIPT.replace("5000", "500"))
    poll = "const poll = () => fetch('/api?page=9').then(() => setTimeout(poll, 250));"
    mock_site.rules = {"/": f"{PAGE_WITH_LOADER}<script>{poll} poll(); load()</script>", "/api.*": reply_from_api}
    assert crawl(mock_site, "/").healthy
    assert read_stored("text") == ["Yorum 1"]


def test_scripts_and_the_site_see_each_others_cookies(crawl, mock_site, read_stored, browser):
    script = """document.cookie = "own=1";
        fetch("/login").then(() => add(document.cookie.split("; ").sort().join(" "))).then(() => fetch("/echo"))"""
    mock_site.rules = {
        "/": Response(f"{PAGE_WITH_LOADER}<script>{script}</script>", headers={"set-cookie": "csrf=2"}),
        "/login": Response(
            "", headers={"set-cookie": "a=3; Expires=Fri, 01 Jan 2100 00:00:00 GMT", "Set-Cookie": "b=4"}
        ),
    }
    crawl(mock_site, "/")
    assert read_stored("text") == ["a=3 b=4 csrf=2 own=1"]
    sent = next(request.headers["cookie"] for request in mock_site.requests if request.path == "/echo")
    assert sorted(sent.split("; ")) == ["a=3", "b=4", "csrf=2", "own=1"]


@pytest.mark.parametrize("cookie", ["city=İzmir".encode(), "city=İzmir".encode("cp1254")])
def test_a_non_ascii_cookie_fails_no_page(crawl, mock_site, read_stored, browser, cookie):
    headers = {"set-cookie": cookie.decode("latin-1")}
    mock_site.rules = {
        "/": Response(f"{PAGE_WITH_LOADER}<script>load().then(load)</script>", headers=headers),
        "/api.*": lambda path, _: Response(reply_from_api(path, _), headers=headers),
    }
    assert crawl(mock_site, "/").problems == []
    assert read_stored("text") == ["Yorum 1", "Yorum 2"]


@pytest.fixture
def other_site(start_site, monkeypatch):
    """A second loopback site, which counts as a public host."""
    monkeypatch.setattr(scope, "is_public", lambda address: address == "127.0.0.1")
    site = start_site()
    site.rules["/api.*"] = reply_from_api
    return site


def render_fetching_page(*addresses):
    """A page that requests each URL in sequence, and displays the reviews that it receives."""
    return f"""{PAGE_WITH_LOADER}<script>(async () => {{
        for (const url of {json.dumps(addresses)})
            await fetch(url).then((reply) => reply.json()).then((texts) => texts.forEach(add), () => {{}});
    }})()</script>"""


def test_other_hosts_robots_txt_is_obeyed(crawl, mock_site, other_site, read_stored, browser):
    robots_request_times = []
    other_site.rules["/robots.txt"] = lambda *_: (
        robots_request_times.append(time.time()) or "User-agent: *\nDisallow: /api?page=2\nCrawl-delay: 0.5"
    )
    mock_site.rules["/hop"] = Response("", 302, {"location": f"{other_site.url}/api?page=2"})
    mock_site.rules["/"] = render_fetching_page(*(f"{other_site.url}/api?page={n}" for n in (1, 2, 3)), "/hop")
    report = crawl(mock_site, "/")
    assert other_site.list_paths() == ["/robots.txt", "/api?page=1", "/api?page=3"]
    assert other_site.requests[-1].received_at >= robots_request_times[0] + 2 * 0.5
    assert (report.healthy, read_stored("text")) == (True, ["Yorum 1", "Yorum 3"])
    assert f"robots.txt forbids {other_site.url}/api?page=2" in report.notes[0]


@pytest.mark.parametrize(
    ("path", "reply", "expected_paths"),
    [
        ("/robots.txt", Response("", 503), ["/robots.txt"]),
        ("/robots.txt", Response("User-agent: *\nDisallow: /"), ["/robots.txt"]),
        ("/api.*", Response("", 429, {"retry-after": "86400"}), ["/robots.txt", "/api?page=2"]),
    ],
    ids=["unreachable robots.txt", "forbidden", "long Retry-After"],
)
def test_a_failed_offsite_subrequest_halts_nothing_and_marks_nothing_gone(
    crawl, mock_site, other_site, browser, path, reply, expected_paths
):
    mock_site.rules = {
        "/": render_fetching_page("/api?page=1", f"{other_site.url}/api?page=2", f"{other_site.url}/api?page=3"),
        "/api.*": reply_from_api,
    }
    assert crawl(mock_site, "/").reviews == 3
    other_site.rules[path] = reply
    other_site.requests.clear()
    report = crawl(mock_site, "/")
    assert (report.problems, report.reviews, report.gone, other_site.list_paths()) == ([], 1, 0, expected_paths)
    assert other_site.url in report.notes[0]


def test_a_defined_site_reports_forbidden_scripts(crawl, start_site, films, browser):
    site = start_site(PracticeSite(films[:1]))
    site.rules["/robots.txt"] = "User-agent: *\nDisallow: /api/"
    assert "robots.txt forbids" in crawl(site).problems[0].cause


def test_a_pages_requests_that_are_not_yet_sent_wait_on_retry_after(crawl, mock_site, browser):
    mock_site.rules = {
        "/": f"{PAGE_WITH_LOADER}<script>for (let n = 0; n < 40; n++) load()</script>",
        "/api.*": lambda *_: time.sleep(0.5) or Response("", 429, {"retry-after": "86400"}),
    }
    assert "asked for no requests until" in crawl(mock_site, "/").problems[0].cause
    assert len(mock_site.list_paths("api")) <= MAX_CONCURRENCY


def test_a_render_can_be_cancelled_as_its_tab_opens(browser):
    async def cancel():
        page_renderer = renderer.Renderer()
        try:
            await page_renderer._ensure_browser()
            task = asyncio.create_task(page_renderer.render_page(None, Document("http://127.0.0.1/", b"")))
            await asyncio.sleep(0)
            task.cancel()
            await task
        finally:
            await page_renderer.close()

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())


def test_a_page_that_hangs_is_reported_and_fails_no_other_page(crawl, mock_site, read_stored, browser, monkeypatch):
    class ShortTimeoutTab(tab.Tab):
        async def render_page(self, *arguments):
            if "hangs" in self._document.url:  # the other page keeps its full time
                self._timeout = asyncio.timeout(2)
            return await super().render_page(*arguments)

    monkeypatch.setattr(renderer, "Tab", ShortTimeoutTab)
    mock_site.rules = {
        "/": '<a href="/p/hangs">1</a><a href="/p/fine">2</a>',
        "/p/hangs": lambda path, _: (
            "<script>while (true) {}</script>" if len(mock_site.list_paths("hangs")) == 1 else Response("", 500)
        ),
        "/p/fine": PAGE_WITH_LOADER + "<script>add('Yorum')</script>",
    }
    assert [problem.url for problem in crawl(mock_site, "/").problems] == [f"{mock_site.url}/p/hangs"]
    assert read_stored("text") == ["Yorum"]


def test_a_browser_over_the_memory_threshold_is_restarted(crawl, start_site, films, browser, monkeypatch):
    launch_calls = []
    launch = renderer.Renderer._launch_browser
    monkeypatch.setattr(renderer, "_RESTART_MEMORY_BYTES", 1)
    monkeypatch.setattr(renderer.Renderer, "_launch_browser", lambda self: launch_calls.append(1) or launch(self))
    del films[0].cards[20:]
    assert crawl(start_site(PracticeSite(films))).healthy
    assert len(launch_calls) == 2


def test_a_page_is_stopped_at_the_memory_limit_while_it_renders(crawl, mock_site, read_stored, browser):
    # It reports back once it holds 2.2 GB. The second attempt gets plain HTML, which keeps the test quick.
    script = """<script>const blocks = [];
        while (blocks.length < 44) blocks.push(new Uint8Array(50 << 20).fill(1));
        fetch("/allocated")</script>"""
    mock_site.rules = {
        "/": lambda *_: script if len(mock_site.list_paths("^/$")) == 1 else '<a href="/fine">1</a>',
        "/fine": PAGE_WITH_LOADER + "<script>add('Yorum')</script>",
    }
    crawl(mock_site, "/")
    assert (mock_site.list_paths("allocated"), read_stored("text")) == ([], ["Yorum"])


def test_reviews_are_not_gone_when_their_script_or_data_is_unavailable(crawl, mock_site, browser, tmp_path):
    first = '<p itemscope itemtype="https://schema.org/Review"><b itemprop="reviewBody">Yorum 0</b></p>'
    mock_site.rules = {"/": f"{first}{PAGE_WITH_LOADER}<script>load()</script>", "/api.*": reply_from_api}
    assert crawl(mock_site, "/").reviews == 2
    assert "had reviews in the last crawl" in crawl(mock_site, "/", browser=tmp_path / "none").problems[0].cause
    mock_site.rules["/api.*"] = Response("", 404)
    assert crawl(mock_site, "/").gone == 0


def test_with_no_browser_the_crawl_reports_the_pages_that_need_one(crawl, start_site, films, read_stored, tmp_path):
    [problem] = crawl(start_site(PracticeSite(films)), browser=tmp_path / "none").problems
    assert "film-1" in problem.url
    assert "needs a browser" in problem.cause
    assert len(read_stored("id")) == 3
