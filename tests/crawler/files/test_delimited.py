"""Text files with no header, no delimiter or no quoting."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

TEXTS = ["Sıcak geldi, çok sevdik", "Ayran unutulmuştu, aradık, ilgilenmediler", "Lahmacun çıtır çıtırdı"]
LABELS = ["Olumlu", "Olumsuz", "Olumlu"]


def format_rows(rows, delimiter=","):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows(rows)
    return output.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\n\n".join(TEXTS)),
        ("a.txt", "\r\n".join(["Yorum", *TEXTS])),
        ("a.csv", "\n".join(TEXTS)),
        ("a.csv", "\n".join(["Müşteri Yorumları", *TEXTS])),
        *(
            ("a.csv", format_rows([text] for text in [*header, *TEXTS]))
            for header in ([], ["yorum"], ["0"], ["wiI7pd"])
        ),
    ],
)
def test_a_file_may_have_only_texts(write_file, read_files, name, content):
    result = read_files(write_file(name, content))
    assert (result.get_fields("text"), result.bad_rows) == (TEXTS, [])


def test_commas_and_quotes_in_plain_text_are_text(write_file, read_files):
    texts = ['"Epic", they said', "Sıcak geldi, çok sevdik", "Pahalı, ama değer"]
    assert read_files(write_file("a.txt", "\n".join(texts))).get_fields("text") == texts


@settings(max_examples=40)
@given(
    st.permutations([("Yorum", TEXTS), ("Durum", LABELS), ("Puan", [5, 1, 4])]),
    st.sampled_from(",;\t|"),
    st.sampled_from(["none", "names", "numbers", "classes"]),
    st.sampled_from(["a.csv", "a.txt"]),
)
def test_a_table_needs_no_meaningful_header(write_file, read_files, columns, delimiter, header_kind, name):
    header = {"names": [name for name, _ in columns], "numbers": [0, 1, 2], "classes": ["xQ3", "kL9", "zz1"]}
    rows = [*filter(None, [header.get(header_kind)]), *zip(*(cells for _, cells in columns), strict=True)]
    result = read_files(write_file(name, format_rows(rows, delimiter)))
    assert result.get_fields("text", "label", "rating") == list(zip(TEXTS, LABELS, [5, 1, 4], strict=True))


@pytest.mark.parametrize("template", ["{text}\t{label}", "{label},{text}", "{text},{label}", "__label__{label} {text}"])
def test_texts_and_class_numbers_need_no_header_or_quotes(write_file, read_files, template):
    rows = list(zip(TEXTS, "101", strict=True))
    content = "\n".join(template.format(text=text, label=label) for text, label in rows)
    assert read_files(write_file("a.txt", content)).get_fields("text", "label") == rows


def test_row_names_as_r_writes_them_are_skipped(write_file, read_files):
    result = read_files(write_file("a.csv", '"text","rating"\n"1","x",4\n"2","y",5\n'))
    assert result.get_fields("text", "rating", "extra") == [("x", 4, None), ("y", 5, None)]


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from(["Boils fast.", "Stiff, though", ""]), max_size=3), min_size=1, max_size=3),
    st.permutations(["item", "rating", "text"]).filter(lambda names: names[0] != "text"),
    st.sampled_from(",;\t"),
)
def test_unquoted_line_breaks_and_commas_stay_in_their_text(write_file, read_files, inner_lines, names, delimiter):
    texts = ["\n".join(["Quiet, handsome", *lines, "The end"]) for lines in inner_lines] + ["Last one"]
    rows = [names, *([{"item": "a", "rating": "4", "text": text}[name] for name in names] for text in texts)]
    result = read_files(write_file("a.csv", "".join(delimiter.join(row) + "\n" for row in rows)))
    assert (result.get_fields("text", "rating"), result.bad_rows) == ([(text, 4) for text in texts], [])
    assert "line 2: the row has an unquoted line break" in result.report.notes[0]


def test_a_line_of_spaces_is_not_part_of_the_text_above_it(write_file, read_files):
    result = read_files(write_file("a.csv", "item,text\na,x\n   \nb,y\n \n"))
    assert (result.get_fields("text"), result.bad_rows, result.report.notes) == (["x", "y"], [], [])


@pytest.mark.parametrize("blank_line", ["", "  "])
def test_a_footer_is_not_part_of_the_last_text(write_file, read_files, blank_line):
    result = read_files(write_file("a.csv", f"item,text\na,x\n{blank_line}\nExported on Monday\n"))
    assert (result.get_fields("text"), [line for line, _ in result.bad_rows]) == (["x"], [4])


@pytest.mark.parametrize("title_rows", [[["Rapor"]], [["Grup A", "", "Grup B"]], [["Alındığı gün", "2024-02-01"], []]])
def test_title_rows_are_skipped_above_a_header_with_no_standard_name(write_file, read_files, title_rows):
    rows = [*title_rows, ["Müşteri Yorumu", "Müşteri Puanı", "Şube"], *([text, 4, "A"] for text in TEXTS)]
    result = read_files(write_file("a.csv", format_rows(rows)))
    assert (result.get_fields("text", "rating"), result.bad_rows) == ([(text, 4) for text in TEXTS], [])


def test_a_line_of_spaces_is_blank(write_file, read_files):
    content = "text,label\nKutusu ezik,Olumsuz\n   \nSıcak geldi,Olumlu\n"
    assert read_files(write_file("a.csv", content)).get_fields("text") == ["Kutusu ezik", "Sıcak geldi"]


def test_numbered_users_and_products_are_no_header(write_file, read_files):
    content = format_rows(
        [f"user{index}", f"product{index}", text] for index, text in enumerate(["Great lamp for a desk", *TEXTS])
    )
    assert len(read_files(write_file("a.csv", content)).reviews) == 4


def test_a_cell_may_list_the_reviews_of_an_item(write_file, read_files):
    rows = [["ID", "Reviews", "Ratings"], ["01", TEXTS[:2], [5, 1]], ["02", TEXTS[2:], [4]], ["03", [], []]]
    result = read_files(write_file("a.csv", format_rows(rows)))
    expected = list(zip(["01", "01", "02"], TEXTS, [5, 1, 4], [None] * 3, strict=True))
    assert result.get_fields("item", "text", "rating", "id") == expected


def test_a_cell_may_list_the_paragraphs_of_a_review(write_file, read_files):
    result = read_files(write_file("a.csv", format_rows([["rating", "review"], [4, TEXTS[:2]], [5, TEXTS[2:]]])))
    assert result.get_fields("text") == ["\n".join(TEXTS[:2]), TEXTS[2]]
