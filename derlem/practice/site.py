"""Renders the practice site's pages."""

import base64
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, urlsplit

import jinja2
from markupsafe import Markup, escape

from crawler.state.result_writer import SYNTHETIC_HEADER
from derlem.practice.films import Film

PAGE_SIZE = 15
_MONTHS = [
    "Ocak",
    "Şubat",
    "Mart",
    "Nisan",
    "Mayıs",
    "Haziran",
    "Temmuz",
    "Ağustos",
    "Eylül",
    "Ekim",
    "Kasım",
    "Aralık",
]
_FILM_PATH = re.compile(r"(/api)?/filmler/film-(\d+)/(kullanici-elestirileri/)?")
_PREVIEW_LENGTH = 200  # characters of a review on the film's own page


@dataclass
class Response:
    body: str | bytes = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def _encode_link(path: str) -> str:
    """Encodes a link as a class name, as beyazperde does."""
    encoded = base64.b64encode(path.encode()).decode()
    return f"ACr{encoded[:3]}ACr{encoded[3:]}"


_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True, auto_reload=False)
_TEMPLATES.filters |= {
    "encode_link": _encode_link,
    "format_lines": lambda text: Markup("<br>").join(map(escape, text.replace("\0", "").split("\n"))),
    "format_rating": lambda rating: f"{rating:.1f}".replace(".", ","),
    "format_date": lambda date: f"{date.day} {_MONTHS[date.month - 1]} {date.year}",
    "format_count": lambda count: f"{count:,}".replace(",", "."),
}


class PracticeSite:
    """Every `scripted_every`th film, from the first, loads its reviews with JavaScript; 0 disables that."""

    def __init__(
        self, films: list[Film], *, scripted_every: int = 50, synthetic: bool = False, filler: str = ""
    ) -> None:
        self.films = films
        self._films_by_id = {film.id: film for film in films}
        self._scripted_film_ids = {film.id for film in films[::scripted_every]} if scripted_every else set()
        self._review_counts = Counter(card.member for film in films for card in film.cards)
        self._headers = {SYNTHETIC_HEADER: "true"} if synthetic else {}
        self._filler = Markup(filler)  # pads pages to a real site's size

    def __call__(self, target: str) -> Response:
        parts = urlsplit(target)
        page_parameter = parse_qs(parts.query).get("page", ["1"])[0]
        page = int(page_parameter) if page_parameter.isdecimal() and len(page_parameter) < 9 else 0
        if parts.path == "/robots.txt":
            return Response("User-agent: *\nDisallow: /_/\n", headers={"content-type": "text/plain"})
        if parts.path in ("/", "/filmler-tum/", "/filmler/en-iyi-filmler/"):
            return self._render_listing("list.html", parts.path, page, self.films)
        match = _FILM_PATH.fullmatch(parts.path)
        if not match or not (film := self._films_by_id.get(int(match[2]))):
            return self._render_template("missing.html", 404)
        if not match[3]:
            return self._render_template("film.html", film=film, preview_length=_PREVIEW_LENGTH)
        template = "cards.html" if match[1] else "reviews.html"
        path = parts.path.removeprefix("/api")
        return self._render_listing(
            template, path, page, film.cards, film=film, scripted=film.id in self._scripted_film_ids
        )

    def _render_listing(self, template: str, path: str, page: int, entries: list[Any], **variables: Any) -> Response:
        page_count = max(1, math.ceil(len(entries) / PAGE_SIZE))
        if not 1 <= page <= page_count:
            return self._render_template("missing.html", 404)
        page_entries = entries[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        return self._render_template(
            template, page_entries=page_entries, path=path, page=page, page_count=page_count, **variables
        )

    def _render_template(self, template: str, status: int = 200, **variables: Any) -> Response:
        body = _TEMPLATES.get_template(template).render(
            review_counts=self._review_counts, filler=self._filler, **variables
        )
        return Response(body, status, dict(self._headers))
