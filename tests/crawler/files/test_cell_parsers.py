import pytest

from crawler.errors import CrawlerError


def write_ratings(write_file, *ratings):
    return write_file("a.jsonl", [{"item": "a", "text": "x", "rating": rating} for rating in ratings])


def test_common_rating_formats_are_parsed(write_file, read_files):
    result = read_files(
        write_ratings(
            write_file, "4,5", " 8 / 10", "4.0 out of 5 stars", "3 yıldız", "4.5e0", "n/a", "iyi", True, 6, -1
        )
    )
    expected = [(4.5, 5), (8, 10), (4, 5), (3, 5), (4.5, 5), *[(None, 5)] * 5]
    assert (result.get_fields("rating", "rating_max"), result.bad_rows) == (expected, [])
    assert [line for line, _ in result.bad_cells] == [7, 8, 9, 10]
    assert result.get_fields("extra")[5:] == [None, *({"rating": value} for value in ("iyi", True, 6, -1))]


def test_a_scale_is_never_guessed(write_file, read_files):
    with pytest.raises(CrawlerError, match=r"line 1: the rating 4 has no scale.*--rating-max"):
        read_files(write_ratings(write_file, 4), rating_max=None)
    with pytest.raises(CrawlerError, match="5 of 10 ratings are above 5, up to 10"):
        read_files(write_ratings(write_file, *range(1, 11)))


def test_lists_in_cells_are_read_as_pandas_writes_them(write_file, read_files):
    result = read_files(
        write_file("a.csv", """item_id,text,helpful,categories,split\na,x,"[2, 3]","['A, B', 'C']",dev\n""")
    )
    assert result.get_fields("helpful_yes", "helpful_all", "split") == [(2, 3, "validation")]
    assert result.items["a"].categories == ["A, B", "C"]


@pytest.mark.parametrize("name", ["Puan (1-10)", "rating (out of 10)", "Score [/10]"])
def test_a_column_name_may_state_the_scale(write_file, read_files, name):
    result = read_files(write_file("a.csv", f"{name},text\n7,x\n"), rating_max=None)
    assert result.get_fields("rating", "rating_max") == [(7, 10)]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("date", "dün"),
        ("user_id", "u" * 601),
        ("review_id", "1.23457E+17"),
        ("item", "i" * 601),
        ("helpful", "many"),
        ("split", "all"),
        ("verified", "maybe"),
        ("rating", "6"),
    ],
)
def test_a_bad_cell_moves_to_extra_and_its_review_is_kept(write_file, read_files, field, value):
    valid_row = {"item": "a", "text": "x", "date": "2024-02-01", "user_id": "u", "review_id": "r", "rating": "4"}
    valid_row |= {"helpful": "2", "split": "test", "verified": "yes"}
    rows = [valid_row, valid_row.values(), (valid_row | {field: value}).values()]
    result = read_files(write_file("a.csv", "".join(",".join(row) + "\n" for row in rows)))
    assert result.get_fields("text", "extra") == [("x", None), ("x", {field: value})]
    assert (result.bad_rows, result.report.bad_cell_count, [line for line, _ in result.bad_cells]) == ([], 1, [3])


@pytest.mark.parametrize(
    "reply",
    [
        "Thanks",
        {"id": 3, "body": "Thanks"},
        [{"message": "Thanks"}],
        "{'id': 3, 'body': 'Thanks'}",
        '{"text": "Thanks"}',
    ],
)
def test_a_reply_may_be_an_object(write_file, read_files, reply):
    rows = [{"text": "x", "reply": reply}, {"text": "y", "reply": None}]
    assert read_files(write_file("a.jsonl", rows)).get_fields("reply") == ["Thanks", None]


def test_votes_may_be_a_phrase(write_file, read_files):
    phrases = ["One person found this helpful", "1,204 people found this helpful", "3 kişi bunu faydalı buldu"]
    result = read_files(write_file("a.jsonl", [{"text": "x", "helpful": phrase} for phrase in phrases]))
    assert result.get_fields("helpful_yes") == [1, 1204, 3]


def test_a_rating_and_a_headline_may_share_a_cell(write_file, read_files):
    result = read_files(write_ratings(write_file, "4.0 out of 5 stars\nGood book"))
    assert result.get_fields("rating", "title") == [(4, "Good book")]
