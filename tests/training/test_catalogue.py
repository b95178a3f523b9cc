import pytest

from training.catalogue import Item, find_item, format_near_matches
from training.errors import TrainingError

ITEMS = [
    Item("a", "1", "Issız Adam"),
    Item("a", "2", "Dune: Çöl Gezegeni"),
    Item("a", "3", "Kır"),
    Item("a", "4", "Kir"),
    Item("a", "5", "Inception"),
    Item("a", "6", "Joker"),
    Item("b", "6", "Joker"),
    Item("b", "7", None),
]


@pytest.mark.parametrize(
    ("query", "index"),
    [
        ("1", 0),
        ("ıssız adam", 0),
        (" ISSIZ ADAM ", 0),
        ("issiz adam", 0),
        ("dune col gezegeni", 1),
        ("KIR", 2),
        ("KİR", 3),
        ("inception", 4),
        ("b:6", 6),
        ("7", 7),
    ],
)
def test_an_item_is_found_by_id_or_by_title_in_any_spelling(query, index):
    assert find_item(ITEMS, query, "tr") == ITEMS[index]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("joker", r"matches 2 items: Joker \(a:6\); Joker \(b:6\)"),
        ("6", "matches 2 items"),
    ],
)
def test_an_ambiguous_query_lists_the_candidates(query, message):
    with pytest.raises(TrainingError, match=message):
        find_item(ITEMS, query, "tr")


@pytest.mark.parametrize(("query", "expected"), [("Incepton", "Inception (a:5)"), ("dune", "Dune: Çöl Gezegeni")])
def test_an_unmatched_query_lists_near_matches(query, expected):
    assert find_item(ITEMS, query, "tr") is None
    assert expected in format_near_matches(ITEMS, query)
