import pytest

from db.search import tokenize_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IŞIKLAR İyi, hâlâ", ["isiklar", "iyi", "hala"]),
        ("i\u0307yi c\u0327ok", ["iyi", "cok"]),
        ("Café Straße x_2", ["café", "straße", "x", "2"]),
        ("a" * 41, ["a" * 40, "a"]),
    ],
)
def test_tokens_match_those_in_stored_indexes(text, expected):
    assert tokenize_text(text) == expected
