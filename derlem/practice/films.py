"""Converts records to the practice site's data model: films with numeric ids and review cards."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b

from db.records import Item, Review

RATING_MAX = 5


@dataclass
class Card:
    id: int
    text: str
    rating: float | None = None  # out of `RATING_MAX`
    member: str | None = None
    date: dt.date | None = None
    votes: tuple[int, int] | None = None  # helpful, unhelpful


@dataclass
class Film:
    id: int
    title: str
    genres: list[str] = field(default_factory=list)
    synopsis: str | None = None
    cards: list[Card] = field(default_factory=list)


def build_films(records: Iterable[Review | Item]) -> list[Film]:
    """A card's id depends on its item and author but not its text, so editing a line of a file edits that review."""
    films_by_item: dict[str, Film] = {}
    used_film_ids: set[int] = set()
    review_counts: Counter[tuple[str, str | None]] = Counter()
    for record in records:
        item_id = record.id if isinstance(record, Item) else record.item
        if item_id not in films_by_item:
            film_id = _hash_to_id(item_id, digit_count=10)
            while film_id in used_film_ids:
                film_id += 1
            used_film_ids.add(film_id)
            films_by_item[item_id] = Film(film_id, item_id)
        film = films_by_item[item_id]
        if isinstance(record, Item):
            film.title = record.title or film.title
            film.genres = record.categories or film.genres
            film.synopsis = record.description or film.synopsis
        else:
            review_key = (item_id, record.id or record.author)
            review_counts[review_key] += 1
            card_id = _hash_to_id(f"{review_key} {review_counts[review_key]}", digit_count=15)
            film.cards.append(_build_card(record, card_id))
    return list(films_by_item.values())


def _build_card(review: Review, card_id: int) -> Card:
    card = Card(card_id, review.text, member=review.author, date=review.date)
    if review.rating is not None and review.rating_max:
        card.rating = review.rating * RATING_MAX / review.rating_max
    if review.helpful_yes is not None:
        unhelpful_count = max(0, (review.helpful_all or 0) - review.helpful_yes)
        card.votes = (review.helpful_yes, unhelpful_count)
    return card


def _hash_to_id(text: str, digit_count: int) -> int:
    digest = blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int(str(int.from_bytes(digest))[-digit_count:])
