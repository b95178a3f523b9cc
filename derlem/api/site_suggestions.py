"""Suggests a site definition from one page."""

import os
from pathlib import Path

from derlem.api.base import ProjectBase
from derlem.api.event_loops import call_outside_loop
from derlem.api.requests import PathOrName
from derlem_core.errors import DerlemError


class SiteSuggestionMethods(ProjectBase):
    def suggest_site(self, page: PathOrName, *, url: str | None = None, lang: str | None = None) -> str:
        """Returns a site definition as TOML, inferred from a page with several reviews. `url` is a file's address."""
        from crawler.extraction.inference.suggestion import suggest_definition
        from crawler.extraction.saved_pages import load_saved_page

        address = os.fspath(page)
        if not address.lower().startswith(("http://", "https://")):
            return suggest_definition(load_saved_page(Path(page), url), lang)
        if url:
            raise DerlemError(f"--url gives a saved file's address, but {address} is itself a URL")

        from crawler.preview import fetch_page

        return suggest_definition(call_outside_loop(lambda: fetch_page(address, browser=self.settings.browser)), lang)
