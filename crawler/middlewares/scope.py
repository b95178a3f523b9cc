"""Restricts a crawl to the source's hosts, and to public addresses other than those that the user named."""

import ipaddress
import socket
from contextlib import suppress
from typing import Self
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler

from crawler import urls
from crawler.errors import CrawlerError
from crawler.middlewares.errors import RequestDisallowedError

IS_OFFSITE_KEY = "derlem_is_offsite"  # request meta, set on every redirect hop for the later middlewares
IS_NAMED_KEY = "derlem_is_named"  # request meta: the URL is on any of the scope's hosts
OWN_HOST_KEY = "derlem_own_host"  # request meta: the key of the host on whose behalf it is sent; the others are offsite

_DEFAULT_PORTS = {"http": 80, "https": 443}
_NAT64_NETWORK = ipaddress.ip_network("64:ff9b::/96")


def get_origin(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or _DEFAULT_PORTS.get(parts.scheme, 0)


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if embedded_ip := _get_embedded_ipv4(ip):
            return is_public(str(embedded_ip))
        if ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def _get_embedded_ipv4(ip: ipaddress.IPv6Address) -> ipaddress.IPv4Address | None:
    if ip in _NAT64_NETWORK:
        return ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)
    return ip.ipv4_mapped or ip.sixtofour


def parse_literal_address(host: str) -> str | None:
    """Returns the address of an IP literal, including forms such as `2130706433` and `0x7f.1`. None for a name."""
    with suppress(ValueError):
        return str(ipaddress.ip_address(host))
    with suppress(OSError, ValueError):
        return socket.inet_ntoa(socket.inet_aton(host))
    return None


class Scope:
    """The hosts that the user named."""

    def __init__(self, *base_urls: str, public_only: bool = False) -> None:
        self._public_only = public_only
        self._named_origins: set[tuple[str, int]] = set()
        for host, port in map(get_origin, base_urls):
            # Sites routinely redirect http to https, and the bare name to www.
            ports = _DEFAULT_PORTS.values() if port in _DEFAULT_PORTS.values() else [port]
            self._named_origins.update((host, each_port) for each_port in ports)
        self._host_keys = set(map(urls.get_host_key, base_urls))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        configured = crawler.settings.get("DERLEM_BASE_URL") or next(
            iter(getattr(crawler.spider, "start_urls", ())), ""
        )
        base_urls = []
        for configured_url in configured if isinstance(configured, list | tuple) else [configured]:
            if not (base_url := urls.resolve_url(str(configured_url), "")):
                raise CrawlerError(
                    "DERLEM_BASE_URL, or else the spider's first start URL, must be an http or https URL, "
                    f"not {configured_url!r}"
                )
            base_urls.append(base_url)
        return cls(*base_urls, public_only=crawler.settings.getbool("DERLEM_PUBLIC_ONLY"))

    def contains(self, url: str) -> bool:
        return url.startswith(("http:", "https:")) and urls.get_host_key(url) in self._host_keys

    def allows_connection(self, host: str, port: int, address: str) -> bool:
        return (not self._public_only and (host, port) in self._named_origins) or is_public(address)


class ScopeMiddleware:
    """Drops offsite requests, except those with Scrapy's `allow_offsite` meta key."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Scope.from_crawler(crawler))

    def process_request(self, request: Request) -> None:
        is_named = self._scope.contains(request.url)
        own_host = request.meta.get(OWN_HOST_KEY)
        is_offsite = not is_named or (own_host is not None and own_host != urls.get_host_key(request.url))
        if is_offsite and not request.meta.get("allow_offsite"):
            raise RequestDisallowedError(f"it leads off the source's host, to {request.url}")
        request.meta[IS_OFFSITE_KEY] = is_offsite
        request.meta[IS_NAMED_KEY] = is_named
