import bz2
import csv
import datetime as dt
import gzip
import io
import json
import lzma
import os
import tarfile
import threading
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import CrawlerError
from crawler.files import Report, archives, decoding

HEADER = ["Kullanıcı", "Film", "Puan", "Tarih", "Yorum"]
ROWS = [
    ["007", "Işık", 4.5, dt.date(2020, 3, 5), 'Çok güzel; "şahane",\nyine izlerim'],
    ["7", "1917", 3.0, dt.date(2021, 1, 2), "null"],
    ["NA", "Işık", None, None, " Beğenmedim\t"],
]
FIELDS = ("author", "item", "rating", "date", "text")
EXPECTED = [tuple(row) for row in ROWS]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def build_csv(rows=(HEADER, *ROWS), **options):
    output = io.StringIO()
    csv.writer(output, **options).writerows(rows)
    return output.getvalue()


def build_json(value=OBJECTS, **options):
    return json.dumps(value, default=str, ensure_ascii=False, **options)


def build_parquet(table=None):
    output = io.BytesIO()
    pq.write_table(table or pa.Table.from_pylist(OBJECTS), output)
    return output.getvalue()


def build_xlsx(**sheets):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"default_date_format": "dd.mm.yyyy", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return output.getvalue()


def build_zip(name, content):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return output.getvalue()


def build_tar(name, content):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return output.getvalue()


TURKISH_LOCALE_ROWS = [
    HEADER,
    *(
        [user, item, rating and str(rating).replace(".", ","), date and date.strftime("%d.%m.%Y"), text]
        for user, item, rating, date, text in ROWS
    ),
]
JSON_LINES = "".join(build_json(row) + "\n" for row in OBJECTS)
FILES = {
    "clean.csv": build_csv(),
    "bom.csv": build_csv().encode("utf-8-sig"),
    "old-mac.csv": build_csv(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "turkish-excel.csv": build_csv(TURKISH_LOCALE_ROWS, delimiter=";").encode("cp1254"),
    "unicode-text.txt": build_csv(TURKISH_LOCALE_ROWS, delimiter="\t").encode("utf-16"),
    "big-endian.txt": ("\ufeff" + build_csv(delimiter="|")).encode("utf-16-be"),
    "sep-line.csv": "sep=;\r\n" + build_csv(delimiter=";"),
    "titled.csv": build_csv([["Film yorumları, 2021"], [], HEADER, ROWS[0], [], [""] * 5, *ROWS[1:]], delimiter=";"),
    "joined.csv": build_csv([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "capitals.CSV": build_csv([["KULLANICI ", "FİLM", "PUAN (1-5)", "TARİH", "YORUM"], *ROWS]),
    "pandas.csv": build_csv([["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))]),
    "clean.tsv.gz": gzip.compress(build_csv(delimiter="\t").encode()),
    "clean.jsonl": JSON_LINES,
    "lines.json.xz": lzma.compress(JSON_LINES.encode()),
    "powershell.jsonl.bz2": bz2.compress(JSON_LINES.encode("utf-16")),
    "array.json": build_json(),
    "array.jsonl": build_json(indent=2),
    "nan.json": build_json().replace('"Puan": null', '"Puan": NaN'),
    "nan.jsonl": JSON_LINES.replace('"Puan": null', '"Puan": NaN'),
    "wrapped.json": build_json({"count": 3, "meta": {"data": 1}, "reviews": OBJECTS, "next": None}),
    "columns.json": build_json({name: dict(enumerate(row[name] for row in OBJECTS)) for name in HEADER}),
    "lists.json": build_json({name: [row[name] for row in OBJECTS] for name in HEADER}),
    "split.json": build_json({"columns": HEADER, "index": [0, 1, 2], "data": ROWS}),
    "pages.json": build_json([OBJECTS[:2], OBJECTS[2:]]),
    "responses.jsonl": "\n".join(build_json({"page": {"content": rows}}) for rows in (OBJECTS[:2], OBJECTS[2:])),
    "deep.json": build_json({"result": {"productReviews": {"content": OBJECTS}}}),
    "jq.json": "\n".join(build_json(row, indent=2) for row in OBJECTS),
    "clean.parquet": build_parquet(),
    "inner.parquet.gz": build_parquet(),
    "outer.parquet.gz": gzip.compress(build_parquet()),
    "clean.xlsx": build_xlsx(Notlar=[["Film yorumları"]], Veri=[["Başlık"], [], HEADER, *ROWS]),
    "two-sheets.xlsx": build_xlsx(A=[HEADER, ROWS[0]], Empty=[], B=[HEADER, ["7", 1917, *ROWS[1][2:]], ROWS[2]]),
    "kaggle.zip": build_zip("data/reviews.csv", build_csv()),
    "dump.tar.gz": build_tar("../../reviews.csv", build_csv().encode()),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_variant_yields_the_same_records(write_file, read_files, name):
    result = read_files(write_file(name, FILES[name]))
    assert (result.get_fields(*FIELDS), result.bad_rows) == (EXPECTED, [])
    assert {key: item.title for key, item in result.items.items()} == {"Işık": "Işık", "1917": "1917"}


@pytest.mark.parametrize("name", ["clean.csv", "clean.jsonl", "wrapped.json", "array.jsonl"])
@pytest.mark.parametrize("block_size", [1, 7])
def test_lines_do_not_depend_on_block_boundaries(write_file, name, block_size):
    text = FILES[name].encode()
    blocks = [text[start : start + block_size] for start in range(0, len(text), block_size)]
    assert list(decoding.split_lines(blocks, name)) == text.splitlines(keepends=True)


def test_a_document_larger_than_a_block_is_streamed_with_its_lines(write_file, read_files):
    rows = [{"item": "a", "rating": 9 if n == 29_999 else 1, "text": f"çok güzel {n}"} for n in range(30_000)]
    result = read_files(write_file("big.json", build_json({"data": rows}, indent=1)))
    assert result.get_fields("text") == [row["text"] for row in rows]
    assert [line for line, _ in result.bad_cells] == [3 + 5 * 29_999]


def test_a_pipe_is_read(tmp_path, read_files):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[FILES["clean.tsv.gz"]], daemon=True).start()
    assert read_files(tmp_path / "pipe").get_fields(*FIELDS) == EXPECTED


@settings(max_examples=60)
@given(
    st.lists(st.text(min_size=1), min_size=1, max_size=4),
    st.text("0123456789.eENAul-", min_size=1),
    st.sampled_from([",", ";", "\t", "json", "jsonl"]),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_ids_and_text_round_trip(write_file, read_files, texts, key, kind, encoding):
    rows = [{"user_id": key, "item_id": key, "text": text} for text in texts]
    if kind.startswith("json"):
        content = build_json(rows) if kind == "json" else "\n".join(map(build_json, rows))
    else:
        content = build_csv([rows[0], *(row.values() for row in rows)], delimiter=kind)
    assert read_files(write_file("file", content.encode(encoding))).get_fields("author", "item", "text") == [
        (key, key, t) for t in texts
    ]


def test_the_first_non_ascii_character_may_be_after_the_first_block(write_file, read_files):
    text = "item,text\n" + f"a,{'fine ' * 100}\n" * 3000 + "a,It’s a café\n"
    result = read_files(write_file("late.csv", text.encode("cp1252")), language="en")
    assert result.get_fields("text")[-1] == "It’s a café"
    assert "windows-1252" in result.report.notes[0]


@pytest.mark.parametrize(("name", "row"), [("a.csv", "a,%s\n"), ("a.jsonl", '{"item": "a", "text": "%s"}\n')])
def test_an_invalid_byte_rejects_only_its_row(write_file, read_files, name, row):
    header = "item,text\n" if name == "a.csv" else "\n"
    result = read_files(write_file(name, (header + row % "Şahane").encode() + (row % "kötü").encode("cp1254")))
    assert result.get_fields("text") == ["Şahane"]
    assert result.bad_rows == [(3, "the byte 0xF6 is invalid in the file's encoding: save the file as UTF-8")]


def test_invalid_bytes_after_the_detection_sample_reject_only_their_row(write_file, read_files):
    rows = "a,çok güzel\n".encode() * 20_000
    result = read_files(write_file("a.csv", b"item,text\n" + rows + "a,kötü\n".encode("cp1254") + rows))
    assert result.get_fields("text") == ["çok güzel"] * 40_000
    assert [line for line, _ in result.bad_rows] == [20_002]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1254"])
@pytest.mark.parametrize("offset", [-1, 0, 1])
def test_the_first_non_ascii_character_may_be_at_a_block_boundary(encoding, offset):
    text = "x" * (2**20 + offset - 1) + "şahane, çok güzel\n"
    blocks = decoding.read_utf8_blocks(io.BytesIO(text.encode(encoding)), "a.csv", "tr", Report())
    assert b"".join(blocks) == text.encode()


@pytest.mark.parametrize(
    "content", [bytes(range(255, -1, -1)) * 8, build_csv().encode("utf-16-le")], ids=["bytes", "utf-16-le"]
)
def test_binary_data_is_refused(write_file, read_files, content):
    with pytest.raises(CrawlerError, match=r"a\.csv is .*not CSV"):
        read_files(write_file("a.csv", content))


def test_an_unbalanced_quote_rejects_only_its_row(write_file, read_files):
    result = read_files(
        write_file("a.csv", 'item,text\na,"open\nb,two\nc,"Epic" is the word\nd,"four\nlines"\ne,1,2\nf\n')
    )
    assert result.get_fields("text") == ["two", '"Epic" is the word', "four\nlines"]
    assert [line for line, _ in result.bad_rows] == [2, 7, 8]


def test_quotes_in_an_unquoted_tsv_are_text(write_file, read_files):
    texts = ['"Wow"', '"Never closed', 'a 12" pizza', "plain"]
    assert (
        read_files(write_file("a.tsv", "item\ttext\n" + "".join(f"a\t{text}\n" for text in texts))).get_fields("text")
        == texts
    )


def test_spaces_after_separators_are_not_text(write_file, read_files):
    assert read_files(write_file("a.csv", 'item, rating, text\na, 4, "x, y"\n')).get_fields("item", "text") == [
        ("a", "x, y")
    ]


def test_invalid_json_lines_are_reported_and_the_rest_are_read(write_file, read_files):
    lines = ['{"item": "a", "te', "[1]", '{"a":' * 100_000, '{"item": "a", "text": "cut \\ud83d"}']
    result = read_files(write_file("a.jsonl", "\n".join(lines)))
    assert (result.get_fields("text"), [line for line, _ in result.bad_rows]) == (["cut \ud83d"], [1, 2, 3])


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.parquet"])
def test_an_oversized_review_is_rejected_and_the_rest_are_read(write_file, read_files, name):
    rows = [{"item": "a", "text": text} for text in ("before", "line, of text\n" * 400_000, "after")]
    content = {
        "a.csv": lambda: build_csv([rows[0], *(row.values() for row in rows)]),
        "a.jsonl": lambda: rows,
        "a.json": lambda: build_json(rows),
        "a.parquet": lambda: build_parquet(pa.Table.from_pylist(rows)),
    }[name]()
    result = read_files(write_file(name, content))
    assert result.get_fields("text") == ["before", "after"]
    assert [reason.count("the limit is") for _, reason in result.bad_rows] == [1]


@pytest.mark.parametrize(
    "name", ["clean.tsv.gz", "lines.json.xz", "powershell.jsonl.bz2", "array.json", "clean.parquet", "clean.xlsx"]
)
def test_a_truncated_file_is_refused_by_name(write_file, read_files, name):
    with pytest.raises(CrawlerError, match=name):
        read_files(write_file(name, FILES[name][:-20]))


@pytest.mark.parametrize("name", ["kaggle.zip", "dump.tar.gz", "outer.parquet.gz"])
def test_an_archive_past_the_limit_is_refused(write_file, read_files, monkeypatch, name):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(CrawlerError, match="unpacks to more than 100 bytes"):
        read_files(write_file(name, FILES[name]))


def test_parquet_types_keep_their_meaning(write_file, read_files):
    timestamp = dt.datetime(2020, 1, 1, 22, 30, tzinfo=dt.UTC)
    table = pa.table(
        {
            "user": pa.array([7.0, float("nan")]),
            "item": pa.array(["a", "a"]).dictionary_encode(),
            "rating": pa.array([4.3, None], pa.float32()),
            "date": pa.array([timestamp, None], pa.timestamp("ns", "Europe/Istanbul")),
            "text": ["x", "y"],
        }
    )
    assert read_files(write_file("a.parquet", build_parquet(table))).get_fields("author", "rating", "date") == [
        ("7", 4.3, dt.date(2020, 1, 2)),
        (None, None, None),
    ]


def test_values_corrupted_by_excel_are_reported_with_their_row(write_file, read_files):
    rows = [["user", "item", "rating", "text"], ["u", "a", dt.date(2024, 5, 4), "x"], [1e17, "a", 4, "x"]]
    result = read_files(write_file("a.xlsx", build_xlsx(A=[[], *rows, ["u", "a", 4, "fine"]])))
    assert result.get_fields("author", "rating") == [("u", None), (None, 4), ("u", 4)]
    assert [(line, "as text" in reason) for line, reason in result.bad_cells] == [(3, True), (4, True)]


def test_lines_in_utf8_are_not_garbled_in_a_file_in_a_code_page(write_file, read_files):
    texts = ["Çok güzel, teşekkürler"] * 20 + ["Işığı göz yormuyor", "KOÇ’a sordum"]
    encodings = ["cp1254"] * 20 + ["utf-8", "cp1254"]
    content = b"".join(f"a;{text}\n".encode(encoding) for text, encoding in zip(texts, encodings, strict=True))
    result = read_files(write_file("a.csv", b"item;text\n" + content))
    assert (result.get_fields("text"), result.bad_rows) == (texts, [])
    assert "some lines are UTF-8" in result.report.notes[-1]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["utf-8", "cp1254"]), min_size=2, max_size=30))
def test_every_row_of_a_file_in_mixed_encodings_is_right_or_reported(write_file, read_files, encodings):
    text = "Şarjı çabuk bitiyor, iade ettiğim ürün"
    content = b"item;text\na;x\n" + b"".join(f"a;{text}\n".encode(encoding) for encoding in encodings)
    result = read_files(write_file("a.csv", content))
    assert result.get_fields("text") == ["x"] + [text] * (len(encodings) - result.report.bad)


def test_binary_ids_stay_distinct(write_file, read_files):
    table = pa.table({"user_id": [b"\xff\x01", b"\xfe\x01", "ayşe".encode()], "text": ["x", "y", "z"]})
    assert read_files(write_file("a.parquet", build_parquet(table))).get_fields("author") == ["ff01", "fe01", "ayşe"]


def test_a_sheet_needs_no_item_and_no_header(write_file, read_files):
    rows = [["Kargo bir günde geldi, teşekkürler", 5], ["Kutusu ezik çıktı", 1]]
    for header in ([], [["Yorum", "Puan"]]):
        result = read_files(write_file("a.xlsx", build_xlsx(Notlar=[["Film yorumları"]], Veri=header + rows)))
        assert result.get_fields("text", "rating") == list(map(tuple, rows))


REVIEWS = [{"comment": "The lid rattles a lot", "stars": 2}, {"comment": "Boils a litre quickly", "stars": 5}]


@pytest.mark.parametrize(
    ("name", "content", "expected_items"),
    [
        ("a.json", {"reviews": REVIEWS, "title": "Kettle"}, ["Kettle"] * 2),
        ("a.json", {"Kettle": REVIEWS[:1], "Lamp": REVIEWS[1:]}, ["Kettle", "Lamp"]),
        ("a.json", {"Kettle": [REVIEWS[0]["comment"]], "Lamp": [REVIEWS[1]["comment"]]}, ["Kettle", "Lamp"]),
        ("a.json", [review["comment"] for review in REVIEWS], ["a"] * 2),
        ("a.json", [list(review.values()) for review in REVIEWS], ["a"] * 2),
        ("a.json", {"data": [{"name": "Lamp", "reviews": []}, {"name": "Kettle", "reviews": REVIEWS}]}, ["Kettle"] * 2),
        ("a.json", {"product": "Kettle", "reviews": [review["comment"] for review in REVIEWS]}, ["Kettle"] * 2),
        ("a.jsonl", {"asin": "B1", "description": "A steel kettle with a lid", "reviews": REVIEWS}, ["B1"] * 2),
    ],
)
def test_reviews_are_found_anywhere_in_json(write_file, read_files, name, content, expected_items):
    result = read_files(write_file(name, build_json(content)))
    assert (result.get_fields("text"), result.bad_rows) == ([review["comment"] for review in REVIEWS], [])
    assert result.get_fields("item") == expected_items


def test_the_lists_in_an_items_details_are_not_reviews(write_file, read_files):
    row = {"item_id": "B1", "features": ["Boils a litre in three minutes", "Has a lid of tempered glass"]}
    for name in ("a.json", "a.jsonl"):
        result = read_files(write_file(name, [row]))
        assert (result.reviews, result.items["B1"].extra) == ([], {"features": row["features"]})


def test_each_review_may_be_under_its_own_key(write_file, read_files):
    rows = [{f"review_{n}": {"Ratings": [{"Food": "1"}, {"Overall": n}], "Review": f"Dinner {n}"}} for n in (3, 4)]
    result = read_files(write_file("a.json", build_json(rows)))
    assert result.get_fields("text", "rating", "extra") == [(f"Dinner {n}", n, {"Ratings.Food": "1"}) for n in (3, 4)]
