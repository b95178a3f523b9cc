"""Site definitions, and the extraction of single pages. Neither needs a database."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derlem.api.base import ProjectBase
from derlem.api.display import Result, Table
from derlem.api.event_loops import call_outside_loop
from derlem.api.requests import PathOrName
from derlem_core.errors import DerlemError

if TYPE_CHECKING:
    from crawler.extraction.page import Extraction


@dataclass(frozen=True)
class Site(Result):
    name: str
    about: str | None
    language: str | None
    base_url: str


@dataclass(frozen=True)
class ExtractedPage(Result):
    reviews: Table[dict[str, Any]]
    declared_count: int | None
    """The number of reviews that the page states for its item."""
    preview_count: int
    """Truncated reviews, which a crawl leaves out. Those in `reviews` have `extra["truncated"]`."""
    link_count: int
    next_url: str | None
    methods: list[str]
    """How the reviews were read, in words. Each review's own method is in its `extra["extraction"]`."""
    notes: list[str]

    def _repr_html_(self) -> str:
        return self.reviews._repr_html_()


class SiteMethods(ProjectBase):
    def list_site_names(self) -> list[str]:
        from crawler import site_definitions

        return sorted(site_definitions.list_sites(self.settings.sites))

    def list_sites(self) -> Table[Site]:
        """The shipped site definitions, and those in the home directory's `sites`."""
        from crawler import site_definitions

        definitions = (site_definitions.load_site(name, self.settings.sites) for name in self.list_site_names())
        return Table(Site(site.name, site.about, site.language, site.base_url) for site in definitions)

    def extract_page(
        self, file: PathOrName, *, url: str | None = None, site: PathOrName | None = None, lang: str | None = None
    ) -> ExtractedPage:
        """Extracts the reviews of a saved file, or of a URL. `url` selects the definition, unless `site` names one."""
        if os.fspath(file).lower().startswith(("http://", "https://")):
            if url:
                raise DerlemError(f"--url gives a saved file's address, but {file} is itself a URL")
            return self.preview_url(os.fspath(file), site=site, lang=lang)

        from crawler import site_definitions
        from crawler.extraction import saved_pages

        definition = site_definitions.load_site(os.fspath(site), self.settings.sites) if site else None
        extraction = saved_pages.extract_saved_page(
            Path(file), url, site=definition, language=lang, sites=self.settings.sites
        )
        return _build_extracted_page(extraction, notes=[])

    def preview_url(
        self, url: str, *, site: PathOrName | None = None, lang: str | None = None, public_only: bool = False
    ) -> ExtractedPage:
        """Fetches the first page of reviews that a crawl of `url` would read, and stores nothing.

        Set `public_only` for an untrusted `url`: no connection is then made to a private address.
        """
        from crawler import preview, site_definitions

        settings = self.settings
        definition = site_definitions.load_site(os.fspath(site), settings.sites) if site else None
        extraction, notes = call_outside_loop(
            lambda: preview.preview_url(
                url,
                site=definition,
                language=lang,
                sites=settings.sites,
                browser=settings.browser,
                public_only=public_only,
            )
        )
        return _build_extracted_page(extraction, notes)


def _build_extracted_page(extraction: Extraction, notes: list[str]) -> ExtractedPage:
    from crawler.extraction.methods import describe_method, get_method
    from crawler.extraction.saved_pages import build_review_rows

    methods = dict.fromkeys(filter(None, map(get_method, extraction.reviews)))
    return ExtractedPage(
        reviews=Table(build_review_rows(extraction)),
        declared_count=extraction.declared_count,
        preview_count=extraction.preview_count,
        link_count=len(extraction.links),
        next_url=extraction.next.url if extraction.next else None,
        methods=list(map(describe_method, methods)),
        notes=notes,
    )
