import datetime as dt
import gzip

import pytest

from crawler.errors import CrawlerError
from crawler.files.row_parser import SAMPLE_ROWS
from db.records import Item


@pytest.mark.parametrize(
    ("columns", "author", "name"),
    [
        ({"user": "Ali"}, "Ali", None),
        ({"Kullanıcı Adı": "Ali"}, "Ali", None),
        ({"user": "Ali", "user_id": 7}, "7", "Ali"),
        ({"Ad Soyad": "Ali"}, None, "Ali"),
        ({"author_name": "Ali"}, None, "Ali"),
        ({"user": {"id": 7, "name": "Ali"}}, "7", "Ali"),
        ({"user": None}, None, None),
        ({"user": "Misafir"}, None, None),
        ({"user_id": "guest"}, "guest", None),
    ],
)
def test_ids_and_display_names_are_distinguished(write_file, read_files, columns, author, name):
    result = read_files(write_file("a.jsonl", [{"item": "a", "text": "x"} | columns]))
    assert result.get_fields("author", "author_name") == [(author, name)]


@pytest.mark.parametrize(
    ("columns", "item", "titles", "title"),
    [
        ({"film": "Kuyu", "başlık": "İyi"}, "Kuyu", {"Kuyu": "Kuyu"}, "İyi"),
        ({"film": "Kuyu", "film_id": 3}, "3", {"3": "Kuyu"}, None),
        ({"title": "Kuyu", "summary": "İyi"}, "Kuyu", {"Kuyu": "Kuyu"}, "İyi"),
        ({"product_name": "Kuyu"}, "Kuyu", {"Kuyu": "Kuyu"}, None),
        ({"item_id": "3"}, "3", {}, None),
    ],
)
def test_a_single_item_column_is_both_id_and_title(write_file, read_files, columns, item, titles, title):
    result = read_files(write_file("a.jsonl", [{"text": "x"} | columns]))
    assert result.get_fields("item", "title") == [(item, title)]
    assert {key: item.title for key, item in result.items.items()} == titles


def test_rows_with_no_text_describe_items(write_file, read_files):
    result = read_files(write_file("a.csv", "id,title,summary,genres,year\n3,Kuyu,Bir köy,Dram|Suç,1968\n"))
    extra = {"summary": "Bir köy", "year": "1968"}
    assert result.items == {"3": Item(id="3", title="Kuyu", categories=["Dram", "Suç"], extra=extra)}


def test_a_rating_needs_no_text_but_a_row_needs_one_of_them(write_file, read_files):
    rows = [{"rating": 4, "text": None}, {"rating": 3, "text": ""}, {"rating": 2}, {"rating": None, "text": ""}]
    result = read_files(write_file("a.jsonl", [{"item": "a"} | row for row in rows]))
    assert result.get_fields("rating", "text") == [(4, ""), (3, ""), (2, "")]
    assert result.bad_rows == [(4, "the row has neither a text nor a rating")]


@pytest.mark.parametrize(
    "content",
    ["Kim;Ne;Fikir\nAli;Kuyu;İyi\n", "Film,Puan,Fikir\nKuyu,4,İyi\n", "Film,Fikir\nKuyu,İyi\n", '{"Fikir": "İyi"}'],
)
def test_unknown_columns_are_reported_with_the_map_option(write_file, read_files, content):
    with pytest.raises(CrawlerError, match=r"'Fikir'.*--map text=COLUMN"):
        read_files(write_file("good.csv", "item,text\na,x\n"), write_file("other", content))


def test_a_count_of_reviews_is_not_a_review(write_file, read_files):
    with pytest.raises(CrawlerError, match="holds a count, 752"):
        read_files(write_file("a.csv", "film,year,reviews\nKuyu,1968,752\n"))


def test_map_names_drops_and_numbers_columns(write_file, read_files):
    path = write_file("a.csv", "Rapor\nKim;Ne;Fikir;Tarih\nAli;Kuyu;İyi;dün\n")
    result = read_files(path, mapping={"user": "kim", "item": "Ne", "text": "Fikir", "date": ""})
    assert result.get_fields("author", "item", "text", "date") == [("Ali", "Kuyu", "İyi", None)]
    assert result.get_fields("extra") == [{"Tarih": "dün"}]
    assert read_files(write_file("b.csv", "Kuyu,İyi\nYol,Ağır\n"), mapping={"item": "1", "text": "2"}).get_fields(
        "text"
    ) == [
        "İyi",
        "Ağır",
    ]
    assert read_files(write_file("c.csv", "user,item,rating\nu,a,4\n"), mapping={"text": ""}).get_fields("rating") == [
        4
    ]


@pytest.mark.parametrize(
    ("header", "mapping", "message"),
    [
        ("item,text,kim", {"author": "kin"}, "author=kin: there is no such column"),
        ("item,text,kim", {"writer": "kim"}, "no field 'writer'"),
        ("item,text,text", {}, "two columns are named 'text'"),
    ],
)
def test_an_invalid_or_ambiguous_mapping_is_an_error(write_file, read_files, header, mapping, message):
    with pytest.raises(CrawlerError, match=message):
        read_files(write_file("a.csv", f"{header}\na,b,c\n"), mapping=mapping)


TEXTS = ["The soup was cold, and nobody came", "Lovely terrace and very patient staff"]
OTHER_TEXTS = ["We queued for two hours in the sun", "Portions have shrunk since last summer"]


@pytest.mark.parametrize("name", ["Çay Seti.csv", "C\u0327ay Seti.CSV.gz"])
def test_the_default_item_is_the_name_of_the_file(write_file, read_files, name):
    content = b"text\nx\n"
    result = read_files(write_file(name, gzip.compress(content) if name.endswith(".gz") else content))
    assert (result.get_fields("item"), result.items["Çay Seti"].title) == (["Çay Seti"], "Çay Seti")
    assert "stored under 'Çay Seti', the file's name" in result.report.notes[0]


def test_the_item_option_replaces_an_item_column(write_file, read_files):
    result = read_files(write_file("a.csv", "film,title,text\nKuyu,İyi,x\n"), item=" Yol ")
    assert result.get_fields("item", "title", "extra") == [("Yol", "İyi", {"film": "Kuyu"})]
    with pytest.raises(CrawlerError, match="--item must have 1 to 600 characters, not 0"):
        read_files(write_file("a.csv", "text\nx\n"), item=" ")


def test_a_tie_stops_the_import_with_the_option_for_each_reading(write_file, read_files):
    path = write_file(
        "a.jsonl", [{"x a": first, "xb": second} for first, second in zip(TEXTS, OTHER_TEXTS, strict=True)]
    )
    with pytest.raises(CrawlerError, match=r"(?=.*--map 'text=x a',)(?=.*--map text=xb,).*equally likely"):
        read_files(path)
    assert read_files(path, mapping={"text": "xb"}).get_fields("text") == OTHER_TEXTS
    assert read_files(path, mapping={"text": "xb+x a"}).get_fields("text")[0] == f"{OTHER_TEXTS[0]}\n\n{TEXTS[0]}"


def test_a_guessed_column_never_stops_a_file_with_a_standard_header(write_file, read_files):
    path = write_file("a.csv", "item,text,given_stars,posted_on\na,x,4,01/02/2024\n")
    result = read_files(path, rating_max=None)
    assert result.get_fields("rating", "date", "extra") == [
        (None, None, {"given_stars": "4", "posted_on": "01/02/2024"})
    ]
    assert [reason.partition("give")[2][:13] for _, reason in result.bad_cells] == [" its maximum ", " --date-order"]
    assert read_files(path, date_order="dmy").get_fields("rating", "date") == [(4, dt.date(2024, 2, 1))]


def test_a_row_number_is_no_id_and_an_unnamed_one_is_not_stored(write_file, read_files):
    result = read_files(write_file("a.csv", ",id,text\n0,1,x\n1,2,y\n"))
    assert result.get_fields("id", "extra") == [(None, {"id": "1"}), (None, {"id": "2"})]


def test_keys_that_first_appear_after_the_sample_are_mapped_by_name(write_file, read_files):
    rows = [{"text": "x"}] * SAMPLE_ROWS + [{"text": "y", "title": "T", "rating": 4, "colour": "red"}]
    result = read_files(write_file("a.jsonl", rows))
    assert result.get_fields("item", "title", "rating", "extra")[-1] == ("a", "T", 4, {"colour": "red"})


def test_only_objects_with_a_field_are_flattened(write_file, read_files):
    row = {"text": "x", "details": {"rating": 4, "colour": "red"}, "style": {"Size": "L"}, "images": [], "note": ""}
    result = read_files(write_file("a.jsonl", [row]))
    assert result.get_fields("rating", "extra") == [(4, {"details.colour": "red", "style": {"Size": "L"}})]
