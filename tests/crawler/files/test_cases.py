"""Imports one small file of each kind that people have. The files and `expected.json` are model-written."""

import json
from pathlib import Path

import pytest

CASES_DIRECTORY = Path(__file__).with_name("cases")
CASES = json.loads((CASES_DIRECTORY / "expected.json").read_text("utf-8"))


def matches_review(review, expected):
    fields = dict(expected)
    has_parts = all(part in review["text"] for part in fields.pop("text_has", []))
    has_extra = fields.pop("extra", {}).items() <= review.get("extra", {}).items()
    return has_parts and has_extra and all(review.get(name) == value for name, value in fields.items())


@pytest.mark.parametrize("name", CASES)
def test_a_file_is_imported_as_its_owner_would_expect(derlem, name):
    case = CASES[name]
    command = ["import", CASES_DIRECTORY / name, "--source", "s", *case["options"], "--json"]
    derlem(*command)
    reviews = [json.loads(line) for line in derlem("reviews", "--source", "s").stdout.splitlines()]
    assert (len(reviews), len({review["item"] for review in reviews})) == (case["reviews"], case["items"])
    for expected in case["includes"]:
        assert any(matches_review(review, expected) for review in reviews), (expected, reviews)
    second_result = json.loads(derlem(*command).stdout)
    assert [second_result[key] for key in ("new", "edited", "unchanged", "other_changes")] == [0, 0, len(reviews), 0]
