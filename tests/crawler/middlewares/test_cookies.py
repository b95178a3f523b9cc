import pytest
from scrapy import Request

from crawler.middlewares.cookies import CookiesMiddleware
from derlem.practice.site import Response


def test_cookies_are_sent_back_as_they_were_set(crawl, mock_site, product):
    cookies = {"set-cookie": 'cart={"n":1}; Path=/', "Set-Cookie": 'visit="a b"; Expires=Fri, 01 Jan 2100 00:00:00 GMT'}
    mock_site.rules = {
        "/": Response("", 302, cookies | {"location": "/kettle"}),
        "/kettle": product("Kettle", ["bir"]),
    }
    assert crawl(mock_site, "/").healthy
    sent = next(request.headers["cookie"] for request in mock_site.requests if request.path == "/kettle")
    assert sorted(sent.split("; ")) == ['cart={"n":1}', 'visit="a b"']


def test_a_redirect_does_not_carry_a_cookie_that_it_deletes(crawl, mock_site, product):
    mock_site.rules = {
        "/": Response("", 302, {"location": "/logout", "set-cookie": "session=1"}),
        "/logout": Response("", 302, {"location": "/kettle", "set-cookie": "session=; Max-Age=0"}),
        "/kettle": product("Kettle", ["bir"]),
    }
    crawl(mock_site, "/")
    cookie_by_path = {request.path: request.headers.get("cookie") for request in mock_site.requests}
    assert (cookie_by_path["/logout"], cookie_by_path["/kettle"]) == ("session=1", None)


@pytest.mark.parametrize("cookies", [{"lang": "tr"}, [{"name": "lang", "value": b"tr"}]])
def test_a_spiders_own_cookies_and_jars_are_supported(cookies):
    middleware = CookiesMiddleware()

    def get_cookie_header(**arguments):
        request = Request("http://shop.example/a/b", **arguments)
        middleware.process_request(request)
        return request.headers.get("Cookie")

    assert get_cookie_header(cookies=cookies) == b"lang=tr"
    assert get_cookie_header() == b"lang=tr"
    assert get_cookie_header(meta={"cookiejar": 2}) is None
    assert get_cookie_header(meta={"dont_merge_cookies": True}) is None
