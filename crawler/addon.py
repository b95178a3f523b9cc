"""A Scrapy add-on that enables derlem's downloader middlewares and download handler, in place of Scrapy's."""

from importlib.metadata import version

from scrapy.settings import BaseSettings

from crawler.middlewares.cookies import CookiesMiddleware
from crawler.middlewares.decompression import DecompressionMiddleware
from crawler.middlewares.download_handler import GuardedDownloadHandler
from crawler.middlewares.rate_limit import RateLimitMiddleware
from crawler.middlewares.retry import RetryMiddleware
from crawler.middlewares.robots import PRODUCT_TOKEN, RobotsTxtMiddleware
from crawler.middlewares.scope import ScopeMiddleware

USER_AGENT = f"{PRODUCT_TOKEN}/{version('derlem')} (review crawler for research; obeys robots.txt)"

# Scrapy's RedirectMiddleware is at 600. The rate limit and the cookies come after it, so they see every response.
_MIDDLEWARE_PRIORITIES: dict[type, int] = {
    ScopeMiddleware: 50,
    RobotsTxtMiddleware: 100,
    RetryMiddleware: 550,
    DecompressionMiddleware: 590,
    RateLimitMiddleware: 650,
    CookiesMiddleware: 700,
}
_REPLACED_MIDDLEWARES = (
    "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware",
    "scrapy.downloadermiddlewares.retry.RetryMiddleware",
    "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware",
    "scrapy.downloadermiddlewares.cookies.CookiesMiddleware",
)


class DerlemAddon:
    def update_settings(self, settings: BaseSettings) -> None:
        settings.set("USER_AGENT", USER_AGENT, "addon")
        # A corrupt gzip body raises in `process_response`, and must reach RetryMiddleware.
        settings.set("DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS", True, "addon")
        for middleware, priority in _MIDDLEWARE_PRIORITIES.items():
            if middleware is not CookiesMiddleware or settings.getbool("COOKIES_ENABLED"):
                settings.setdefault_in_component_priority_dict("DOWNLOADER_MIDDLEWARES", middleware, priority)
        for path in _REPLACED_MIDDLEWARES:
            if path in settings["DOWNLOADER_MIDDLEWARES_BASE"]:  # Scrapy imports even a disabled entry
                settings["DOWNLOADER_MIDDLEWARES"].setdefault(path, None)
        for scheme in ("http", "https"):
            settings["DOWNLOAD_HANDLERS"].setdefault(scheme, GuardedDownloadHandler)
        for scheme in ("data", "file", "ftp", "ftps", "s3"):
            settings["DOWNLOAD_HANDLERS"].setdefault(scheme, None)
