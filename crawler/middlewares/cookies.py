"""A crawl's cookies, which the browser shares.

Scrapy's middleware downloads the public suffix list, bypassing the address guard, and aiohttp's jar adds or removes
quotes around values.
"""

from collections import defaultdict
from collections.abc import Hashable

from scrapy import Request
from scrapy.http import Response
from scrapy.http.cookies import CookieJar

_OWN_HEADER_KEY = "derlem_cookie_header"


class CookiesMiddleware:
    """Supports the `cookiejar` and `dont_merge_cookies` meta keys, and the names and values in `Request.cookies`."""

    def __init__(self) -> None:
        self._jars: dict[Hashable, CookieJar] = defaultdict(CookieJar)

    def get_cookies(self, url: str, jar_key: Hashable = None) -> list[str]:
        """Returns each `name=value` that the jar sends to `url`."""
        jar = self._jars[jar_key]
        if not len(jar):
            return []
        request = Request(url)
        jar.add_cookie_header(request)
        return _split_cookie_header(request.headers.get("Cookie"))

    def process_request(self, request: Request) -> None:
        if request.meta.get("dont_merge_cookies"):
            return
        if request.cookies:
            self._store_request_cookies(request)
        cookies = self.get_cookies(request.url, request.meta.get("cookiejar"))
        if not cookies:
            return
        # The browser's Cookie header adds the cookies that scripts have set.
        own_header = request.headers.get("Cookie")
        names = {cookie.partition("=")[0] for cookie in cookies}
        cookies += [cookie for cookie in _split_cookie_header(own_header) if cookie.partition("=")[0] not in names]
        request.meta[_OWN_HEADER_KEY] = own_header
        request.headers["Cookie"] = "; ".join(cookies)

    def process_response(self, request: Request, response: Response) -> Response:
        _restore_own_header(request)
        if "Set-Cookie" in response.headers and not request.meta.get("dont_merge_cookies"):
            self._jars[request.meta.get("cookiejar")].extract_cookies(response, request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        _restore_own_header(request)

    def _store_request_cookies(self, request: Request) -> None:
        if isinstance(request.cookies, dict):
            pairs = list(request.cookies.items())
        else:
            pairs = [(cookie["name"], cookie["value"]) for cookie in request.cookies]
        headers = {"Set-Cookie": [f"{_to_text(name)}={_to_text(value)}; Path=/" for name, value in pairs]}
        self._jars[request.meta.get("cookiejar")].extract_cookies(Response(request.url, headers=headers), request)


def _restore_own_header(request: Request) -> None:
    """A redirect copies the headers, and must not carry a cookie that has expired or belongs to another path."""
    if _OWN_HEADER_KEY not in request.meta:
        return
    if own_header := request.meta.pop(_OWN_HEADER_KEY):
        request.headers["Cookie"] = own_header
    else:
        del request.headers["Cookie"]


def _split_cookie_header(header: bytes | None) -> list[str]:
    return header.decode().split("; ") if header else []


def _to_text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
