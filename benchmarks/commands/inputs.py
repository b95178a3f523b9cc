"""The input files: Amazon's instrument reviews, editors' Turkish sentences and a Turkish treebank."""

import html
import os
import tarfile
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import orjson
from xopen import xopen

from benchmarks.corpus import Row, write_jsonl

DIVISORS = {"small": 10, "large": 1}
_SAMPLE_DIVISOR = 10
_TREEBANK_PATH = "turkish/ud-boun/tr_boun-ud-dev.conllu"
_CARD_TEMPLATE = """<div class="review"><span class="author">{user}</span> <time>{date}</time>
<span class="rating">{rating} out of 5 stars</span><h3>{title}</h3><p>{text}</p></div>"""


@cache
def read_reviews(name: str) -> list[Row]:
    with xopen(Path(os.environ["DERLEM_DATA"], "reviews", f"{name}.jsonl.xz"), "rb") as file:
        return list(map(orjson.loads, file))


@cache
def read_treebank_sentences() -> list[bytes]:
    with tarfile.open(Path(os.environ["DERLEM_DATA"], "turkish.tar.xz")) as archive:
        return archive.extractfile(_TREEBANK_PATH).read().strip().split(b"\n\n")


class Inputs:
    """The inputs of one size. Each file is written on first use."""

    def __init__(self, directory: Path, size: str) -> None:
        self.directory = directory
        self._divisor = DIVISORS[size]
        all_reviews = read_reviews("amazon-instruments")
        self.reviews = all_reviews[: len(all_reviews) // self._divisor]
        self.sample = self.reviews[: len(self.reviews) // _SAMPLE_DIVISOR]  # for the slowest operations
        self.texts = [" ".join(review["text"].split()) for review in self.reviews]
        self.item = self.reviews[0]["item"]

    @cached_property
    def reviews_file(self) -> Path:
        return self._write_reviews("reviews.jsonl", self.reviews)

    @cached_property
    def sample_file(self) -> Path:
        return self._write_reviews("sample.jsonl", self.sample)

    @cached_property
    def texts_file(self) -> Path:
        return self._write_text("texts.txt", "\n".join(self.texts))

    @cached_property
    def page_file(self) -> Path:
        """The sample as one page with no structured data, so that its layout is inferred."""
        cards = "\n".join(
            _CARD_TEMPLATE.format_map({name: html.escape(str(value)) for name, value in review.items()})
            for review in self.sample
        )
        return self._write_text("page.html", f'<html lang="en"><title>Reviews</title><body>{cards}</body></html>')

    @cached_property
    def turkish_file(self) -> Path:
        """As many sentences as the sample has reviews."""
        texts = (" ".join(review["text"].split()) for review in read_reviews("beyazperde-critics"))
        sentences = (f"{sentence}." for text in texts for sentence in text.split(". "))
        return self._write_text("turkish.txt", "\n".join(islice(sentences, len(self.sample))))

    @cached_property
    def treebank_file(self) -> Path:
        sentences = read_treebank_sentences()
        text = b"\n\n".join(sentences[: len(sentences) // self._divisor]).decode()
        return self._write_text("treebank.conllu", f"{text}\n\n")

    def _write_reviews(self, filename: str, reviews: list[Row]) -> Path:
        path = self.directory / filename
        write_jsonl(path, reviews)
        return path

    def _write_text(self, filename: str, text: str) -> Path:
        path = self.directory / filename
        path.write_text(text, encoding="utf-8")
        return path
