"""Loading typo maps."""

import pytest

from cleaning import recipe
from cleaning.errors import CleaningError
from cleaning.text import clean
from cleaning.typos import mapping


@pytest.mark.parametrize("language", ["tr", "en"])
def test_no_built_in_correction_is_itself_a_typo(language):
    typos = mapping.load_typo_map([mapping.BUILT_IN], language)
    assert len(typos) > (400 if language == "tr" else 100)
    assert not {word for correction in typos.values() for word in correction.split()} & set(typos)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_typo_map_extends_and_overrides_the_built_in_one(tmp_path, encoding):
    (tmp_path / "mine.tsv").write_text("typo\tcorrection\r\nFlim\tfilm\r\ncok\tcok\r\n", encoding=encoding)
    resolved = recipe.load("v2.2", [f"typos=built-in,{tmp_path}/mine.tsv"]).resolve("tr")
    assert clean(["cok guzel flim"], resolved, "tr") == ["cok güzel film"]


@pytest.mark.parametrize(("lines", "cause"), [("a b", "line 1: expected"), ("aa\tbb\nbb\taa", "cycle")])
def test_an_invalid_typo_map_raises_with_its_cause(tmp_path, lines, cause):
    (tmp_path / "mine.tsv").write_text(lines)
    with pytest.raises(CleaningError, match=cause):
        mapping.load_typo_map([str(tmp_path / "mine.tsv")], "tr")


def test_a_typo_map_in_a_legacy_encoding_raises_with_the_line_number(tmp_path):
    (tmp_path / "mine.tsv").write_text("flim\tfilm\ncok\tçok\n", encoding="cp1254")
    with pytest.raises(CleaningError, match="line 2: not UTF-8"):
        mapping.load_typo_map([str(tmp_path / "mine.tsv")], "tr")
