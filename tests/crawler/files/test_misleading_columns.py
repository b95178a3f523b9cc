"""Columns whose names or lengths suggest the wrong field."""

import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import CrawlerError
from crawler.files.formats import dated_lines

BOOKS = [("Kuyu", "Selin Ak"), ("Yol", "Can Er"), ("Ada", "Selin Ak")]
TEXTS = [f"The plot held together until chapter {number}" for number in range(12)]


@pytest.fixture
def read_csv(write_file, read_files):
    def read_csv(header, rows, **options):
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        return read_files(write_file("reviews.csv", "\n".join(lines)), **options)

    return read_csv


@pytest.mark.parametrize("header", ["Book,Author,Review", "Title,Author,Review", "Kitap Adı,Yazar,Yorum"])
def test_an_author_that_repeats_with_the_item_is_not_the_reviewer(read_csv, header):
    result = read_csv(header, [(*BOOKS[index // 4], text) for index, text in enumerate(TEXTS)])
    assert set(result.get_fields("author", "author_name")) == {(None, None)}
    assert result.get_fields("item", "extra")[4] == ("Yol", {header.split(",")[1]: "Can Er"})
    assert "item's author" in result.report.notes[0]


@pytest.mark.parametrize("name", ["User", "Reviewer", "user_id"])
def test_another_column_is_the_reviewer_of_a_book(read_csv, name):
    result = read_csv(f"Book,Author,{name},Review", [(*BOOKS[index], f"u{index}", TEXTS[index]) for index in range(3)])
    assert result.get_fields("author", "author_name") == [("u0", None), ("u1", None), ("u2", None)]


def test_authors_that_differ_within_a_book_are_its_reviewers(read_csv):
    result = read_csv("Book,Author,Review", [("Kuyu", "ece", TEXTS[0]), ("Kuyu", "ali", TEXTS[1])])
    assert result.get_fields("author") == ["ece", "ali"]


@pytest.mark.parametrize("spelling", ["Selin\xa0Ak", "SELİN AK ", "S. Ak"])
def test_another_spelling_of_a_books_author_makes_no_reviewer(read_csv, spelling):
    rows = [(*BOOKS[index // 4], text) for index, text in enumerate(TEXTS)]
    result = read_csv("Book,Author,Review", [("Kuyu", spelling, "It dragged on and on"), *rows])
    assert set(result.get_fields("author", "author_name")) == {(None, None)}


def test_many_guests_do_not_look_like_a_books_author(read_csv):
    authors = ["Anonymous"] * 10 + ["ece", "ali"]
    result = read_csv("Book,Author,Review", [("Kuyu", *cells) for cells in zip(authors, TEXTS, strict=True)])
    assert result.get_fields("author")[-3:] == [None, "ece", "ali"]


def test_one_reviewer_of_every_film_is_the_reviewer(read_csv):
    result = read_csv("Film,Author,Review", [(BOOKS[index // 4][0], "ece", text) for index, text in enumerate(TEXTS)])
    assert set(result.get_fields("author")) == {"ece"}


@pytest.mark.parametrize("header", ["Book,Author,Review,Year", "Title,Author,Review,ISBN13"])
def test_the_author_of_books_with_one_review_each_must_be_chosen(read_csv, header):
    rows = [(*BOOKS[index], TEXTS[index], 1990 + index) for index in range(3)]
    with pytest.raises(CrawlerError, match=r"--map author=Author for reviewers, or --map author= for none"):
        read_csv(header, rows)
    assert read_csv(header, rows, mapping={"author": "Author"}).get_fields("author")[1] == "Can Er"
    assert set(read_csv(header, rows, mapping={"author": ""}).get_fields("author", "author_name")) == {(None, None)}


@pytest.mark.parametrize("name", ["Location", "Location Name", "Konum"])
def test_a_location_is_the_item_only_if_equal_values_are_adjacent(read_csv, name):
    locations = ["Old Tower"] * 6 + ["Harbour Inn"] * 6
    assert read_csv(f"{name},Review", zip(locations, TEXTS, strict=True)).get_fields("item") == locations
    towns = ["Izmir", "Bursa", "Izmir", "Konya"] * 3
    assert set(read_csv(f"{name},Review", zip(towns, TEXTS, strict=True)).get_fields("item")) == {"reviews"}


@pytest.mark.parametrize("comments", [["fine", "too slow"] * 6, [f"fine {number}" for number in range(12)]])
def test_a_short_comment_does_not_yield_silently_to_a_long_unnamed_column(read_csv, comments):
    blurbs = [f"Steel kettle of {number} litres with a lid and a filter for any kind of hob" for number in range(12)]
    rows = list(zip(blurbs, comments, strict=True))
    with pytest.raises(CrawlerError, match="--map text=comment"):
        read_csv(",comment", rows)
    assert read_csv(",comment", rows, mapping={"text": "comment"}).get_fields("text") == comments


DATED_LINES = ["ece 2024-02-01 Çay sıcak kaldı", "Ali Er 2024-02-03 10:30 - Kapağı 01.03.2024 günü kırıldı, üzüldüm"]
DATED_LINES += ["can_7   04.02.2024: İdare eder bir termos", "su 2024-02-05 Rengi soluk çıktı"]


def test_the_columns_of_dated_lines_are_split(write_file, read_files):
    path = write_file("termos.txt", "\r\n".join([*DATED_LINES, "", "Tarihi olmayan bir yorum"]))
    result = read_files(path, mapping={"author": "1"})
    assert result.get_fields("author", "date", "text") == [
        ("ece", dt.date(2024, 2, 1), "Çay sıcak kaldı"),
        ("Ali Er", dt.date(2024, 2, 3), "Kapağı 01.03.2024 günü kırıldı, üzüldüm"),
        ("can_7", dt.date(2024, 2, 4), "İdare eder bir termos"),
        ("su", dt.date(2024, 2, 5), "Rengi soluk çıktı"),
        (None, None, "Tarihi olmayan bir yorum"),
    ]
    unmapped = read_files(path)
    assert unmapped.get_fields("date", "text") == result.get_fields("date", "text")
    assert unmapped.reviews[0].extra == {"1": "ece"}


def test_prose_that_mentions_dates_stays_whole(write_file, read_files):
    lines = [
        "Bought on 2024-02-01 and it broke",
        "Since 03.02.2024 it has leaked",
        "It is a fine flask",
        "Keeps tea hot",
    ]
    assert read_files(write_file("flask.txt", "\n".join(lines))).get_fields("text") == lines


@settings(max_examples=100)
@given(st.lists(st.sampled_from(["2024-02-01", "1.2.2024", "10:30", "ece", "çok", "5"]), min_size=1, max_size=8))
def test_splitting_a_line_loses_no_word(words):
    [(_, row)] = dated_lines.read_rows(DATED_LINES, iter([" ".join(words)]))
    assert " ".join(row.values()).split() == words


@pytest.mark.parametrize("place", [{}, {"place_id": "A1"}])
def test_a_resource_path_is_the_id_and_the_original_is_the_text(write_file, read_files, place):
    records = [
        place
        | {
            "name": f"places/ChIJ7/reviews/Chd{index}",
            "relativePublishTimeDescription": "a month ago",
            "rating": 4,
            "text": {"text": f"Olay örgüsü {index}. bölüme kadar sağlam kaldı", "languageCode": "tr"},
            "originalText": {"text": TEXTS[index], "languageCode": "en"},
            "authorAttribution": {"displayName": name, "uri": f"https://maps.example/contrib/{index}"},
            "publishTime": "2024-02-01T10:30:00.123456Z",
        }
        for index, name in enumerate(["Wren A.", "Ash B."])
    ]
    assert read_files(write_file("place.jsonl", records)).get_fields("id", "author_name", "text", "date") == [
        ("places/ChIJ7/reviews/Chd0", "Wren A.", TEXTS[0], dt.date(2024, 2, 1)),
        ("places/ChIJ7/reviews/Chd1", "Ash B.", TEXTS[1], dt.date(2024, 2, 1)),
    ]
