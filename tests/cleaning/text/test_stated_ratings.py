"""Ratings that texts spell out. The cases are model-labelled."""

import polars as pl
import pytest

from cleaning import recipe
from cleaning.text import clean
from cleaning.text.stated_ratings import find_stated_ratings, mask_ratings


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("8 / 10", "<rating>"),
        ("tavsiye ederim.7,5/10.", "tavsiye ederim.<rating>."),
        ("10/8 4/5 85/100", "<rating> <rating> <rating>"),
        ("10 ÜZERİNDEN 9 veririm", "<rating> veririm"),
        ("Puanım: 7/10, notum 8", "<rating>, <rating>"),
        ("5 YILDIZ ve 3 puan", "<rating> ve <rating>"),
        ("Nine out of ten! *** out of ****", "<rating>! <rating>"),
        ("My vote is 7. Rating: 6. Five stars ★★★☆☆", "<rating>. <rating>. <rating> <rating>"),
        ("5/10/2019 ve 2019/5/10 ve 9/11 ve 24/7 ve 11/10", None),
        ("5 yıldızlı otel, the two stars, 5 start", None),
    ],
)
def test_stated_ratings_are_found_and_masked_alike(text, expected):
    texts = pl.Series([text])
    assert mask_ratings(texts).item() == (expected or text)
    assert find_stated_ratings(texts, texts.clear(1)).item() == bool(expected)


def test_the_step_masks_the_text_as_written_too_and_leaves_no_part_of_a_url():
    masking_recipe = recipe.load("v2.2", ["add=mask_ratings"]).resolve("tr")
    texts = ["Bence 8/10! https://a.example/?q=8/10&user=ali"]
    assert clean(texts, masking_recipe, "tr") == ["bence <rating> ! <url>"]
    assert clean(texts, masking_recipe, "tr", as_written=True) == ["Bence <rating>! <url>"]
