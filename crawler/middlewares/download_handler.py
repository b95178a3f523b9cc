"""A Scrapy download handler that checks the address of each connection, and leaves bodies compressed.

Scrapy's own handlers resolve names internally, so DNS could give one address to a check in a middleware and another
to the connection.
"""

import socket
import ssl
from contextlib import suppress
from typing import Self

import aiohttp
import truststore
import yarl
from aiohttp.abc import ResolveResult
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response

from crawler.errors import RequestRefusedError
from crawler.middlewares import compression
from crawler.middlewares.errors import RequestDisallowedError
from crawler.middlewares.responses import build_response
from crawler.middlewares.scope import Scope, get_origin, parse_literal_address


class _GuardedResolver(aiohttp.ThreadedResolver):
    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self._scope = scope

    def check_address(self, host: str, port: int, address: str) -> None:
        if not self._scope.allows_connection(host, port, address):
            raise RequestDisallowedError(f"{host}:{port} is a private address")

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        results = await super().resolve(host, port, family)
        for result in results:
            self.check_address(host, port, result["host"])
        return results


class GuardedDownloadHandler:
    lazy = True  # aiohttp's sessions need a running event loop

    def __init__(self, scope: Scope) -> None:
        self._resolver = _GuardedResolver(scope)
        ssl_context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._direct_session = _open_session(ssl_context, self._resolver)
        self._proxy_session = _open_session(ssl_context, resolver=None)  # the proxy itself may be private

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Scope.from_crawler(crawler))

    async def download_request(self, request: Request) -> Response:
        host, port = get_origin(request.url)
        proxy = request.meta.get("proxy")
        if address := parse_literal_address(host):  # aiohttp skips the resolver for an IP literal
            self._resolver.check_address(host, port, address)
        elif proxy:
            with suppress(OSError):  # behind a proxy, public names often don't resolve
                await self._resolver.resolve(host, port, socket.AF_UNSPEC)
        headers = dict(request.headers.to_tuple_list())
        proxy_headers = {name: headers.pop(name) for name in ["Proxy-Authorization"] if name in headers}
        if request.url.startswith("http:"):  # with no CONNECT, the proxy reads the request's own headers
            headers |= proxy_headers
        session = self._proxy_session if proxy else self._direct_session
        try:
            async with session.request(
                request.method,
                yarl.URL(request.url, encoded=True),
                data=request.body or None,
                headers=headers,
                allow_redirects=False,
                proxy=proxy,
                proxy_headers=proxy_headers or None,
            ) as response:
                body = await _read_body(response)
        except aiohttp.ClientConnectorCertificateError as error:
            raise RequestRefusedError(f"the site's TLS certificate is not valid: {error.certificate_error}") from error
        except TimeoutError as error:
            raise OSError("the request timed out") from error
        except (aiohttp.ClientError, ValueError) as error:
            raise OSError(str(error) or type(error).__name__) from error
        return build_response(request, response.status, Headers(response.raw_headers), body)

    async def close(self) -> None:
        await self._direct_session.close()
        await self._proxy_session.close()


def _open_session(ssl_context: ssl.SSLContext, resolver: _GuardedResolver | None) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=ssl_context, resolver=resolver, limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        timeout=aiohttp.ClientTimeout(total=120, sock_connect=20, sock_read=60),
        # aiohttp's limits are 8 KB and 128 headers, which a content security policy or preload links can exceed.
        max_field_size=256 * 1024,
        max_headers=1000,
    )


async def _read_body(response: aiohttp.ClientResponse) -> bytes:
    chunks = []
    byte_count = 0
    async for chunk in response.content.iter_any():
        chunks.append(chunk)
        byte_count += len(chunk)
        if max(byte_count, response.content_length or 0) > compression.MAX_BYTES:
            raise compression.build_size_error()
    return b"".join(chunks)
