"""Files as scrapers write them: unquoted, sorted, repeated, or with several lines or reviews to a cell."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import CrawlerError
from crawler.files import read
from crawler.files.row_parser import SAMPLE_ROWS
from db.records import Review

TEXTS = [
    "I waited an hour, and the soup was cold when it came",
    "My children loved the terrace and the patient staff",
    "I think the portions have shrunk since last summer",
]


def format_csv(*rows):
    output = io.StringIO()
    csv.writer(output).writerows(rows)
    return output.getvalue()


@pytest.mark.parametrize(
    ("name", "first", "last", "expected"),
    [
        ("Puan", 1, 0, [(None, "1"), (None, "0")]),
        ("Puan", 1, 5, [(1, None), (5, None)]),
        ("Puan", 0, 4, [(0, None), (4, None)]),
        ("Konu Grubu", "kargo", "fiyat", [(None, "kargo"), (None, "fiyat")]),
    ],
)
def test_a_sorted_file_is_not_judged_by_its_first_rows(write_file, read_files, name, first, last, expected):
    values = [first] * (SAMPLE_ROWS + 200) + [last] * 200
    rows = [(f"{TEXTS[index % 3]} {index}", value) for index, value in enumerate(values)]
    fields = read_files(write_file("a.csv", format_csv(("Yorum", name), *rows))).get_fields("rating", "label")
    assert (len(fields), [fields[0], fields[-1]]) == (len(rows), expected)


@pytest.mark.parametrize("template", ["{text},{label}", "{label},{text}", "7,{text},{label}"])
def test_unquoted_commas_need_no_space(write_file, read_files, template):
    texts = ["Kargo hızlı geldi teşekkürler", "Kutusu ezik çıktı ama sağlam"] * 3 + ["Ucuz,hafif,ama biraz sesli"]
    lines = [template.format(text="yorum", label="etiket").replace("7", "no")]
    lines += [template.format(text=text, label=index % 2) for index, text in enumerate(texts)]
    assert read_files(write_file("a.csv", "\n".join(lines))).get_fields("text") == texts


@pytest.mark.parametrize("line", ["4,5,Fine for the price", "Oh,well,fine for the price"])
def test_a_surplus_comma_that_may_be_in_another_cell_is_a_bad_row(write_file, read_files, line):
    content = f"rating,review\n5,Boils a litre quickly\n3,The lid rattles a lot\n{line}\n"
    assert read_files(write_file("a.csv", content)).bad_rows == [
        (4, "the row has 3 cells, and the table has 2 columns")
    ]


def test_a_cell_may_list_review_objects(write_file, read_files):
    reviews = [{"Rating": stars, "Content": text} for stars, text in enumerate(TEXTS, 1)]
    content = format_csv(("Company Name", "Reviews"), ("Inn", json.dumps(reviews[:2])), ("Café", repr(reviews[2:])))
    assert read_files(write_file("a.csv", content)).get_fields("item", "rating", "text") == [
        ("Inn", 1, TEXTS[0]),
        ("Inn", 2, TEXTS[1]),
        ("Café", 3, TEXTS[2]),
    ]


def test_every_cell_may_be_a_list(write_file, read_files):
    content = format_csv(("Content", "Rating"), ([TEXTS[0]], ["4.5"]), ([TEXTS[1]], []))
    assert read_files(write_file("a.csv", content)).get_fields("text", "rating") == [(TEXTS[0], 4.5), (TEXTS[1], None)]


@pytest.mark.parametrize(
    ("cell", "rating"),
    [("ui_bubble_rating bubble_45", 4.5), ("a-icon a-star-3 review-rating", 3), ("a-star-4-5", 4.5), ("Scored 4.0", 4)],
)
def test_a_rating_may_be_an_icon_class_or_a_caption(write_file, read_files, cell, rating):
    content = format_csv(("review", "rating"), (TEXTS[0], cell))
    assert read_files(write_file("a.csv", content)).get_fields("rating", "rating_max") == [(rating, 5)]


def test_a_headline_may_start_with_the_only_rating(write_file, read_files):
    content = format_csv(
        ("Title", "Body"), ("2.0 out of 5 stars\nCold", TEXTS[0]), ("5.0 out of 5 stars\nOh", TEXTS[1])
    )
    assert read_files(write_file("a.csv", content)).get_fields("rating", "title") == [(2, "Cold"), (5, "Oh")]


def test_an_average_under_a_standard_header_is_noted(write_file, read_files):
    content = format_csv(("hotel_name", "rating", "review"), *[("Inn", 4.3, text) for text in TEXTS * 4])
    result = read_files(write_file("a.csv", content))
    assert set(result.get_fields("rating")) == {4.3}
    assert "repeats as an item's average does" in result.report.notes[0]


def test_a_git_lfs_pointer_is_refused(write_file, read_files):
    with pytest.raises(CrawlerError, match="git lfs pull"):
        read_files(write_file("a.csv", "version https://git-lfs.github.com/spec/v1\noid sha256:00ff\nsize 24\n"))


@settings(max_examples=30)
@given(
    paragraphs=st.lists(st.lists(st.sampled_from(TEXTS), min_size=1, max_size=2), min_size=3, max_size=5),
    template=st.sampled_from(
        [
            "Rating: 4\nReview: {text}\n\n",
            "Yorum: {text}\nPuan: 4\n",
            "Review {number}:\nStars: 4\nText: {text}\n-----\n",
            "Review #{number}:\n{text}\n",
            "{text}\n==========\n",
        ]
    ),
)
def test_a_review_may_be_a_block_of_lines(tmp_path_factory, paragraphs, template):
    texts = ["\n\n".join(parts) for parts in paragraphs]
    path = tmp_path_factory.mktemp("blocks") / "a.txt"
    path.write_text("".join(template.format(text=text, number=number) for number, text in enumerate(texts, 1)))
    reviews = [record for record in read([path], language="en", rating_max=5) if isinstance(record, Review)]
    assert [(review.text, review.rating) for review in reviews] == [
        (text, 4 if "4" in template else None) for text in texts
    ]


@pytest.mark.parametrize(("template", "is_noted"), [("{}\n{}\n\n{}", True), ("{}\n\n{}\n\n{}", False)])
def test_lines_that_may_be_paragraphs_are_noted(write_file, read_files, template, is_noted):
    result = read_files(write_file("a.txt", template.format(*TEXTS)))
    assert result.get_fields("text") == TEXTS
    assert any("each line is one review" in note for note in result.report.notes) == is_noted


def test_one_comma_in_most_lines_does_not_make_a_table(write_file, read_files):
    lines = ["It came on time", *(f"Day {number} was fine, and nothing broke" for number in range(6))]
    assert read_files(write_file("a.txt", "\n".join(lines))).get_fields("text") == lines


def test_colons_and_one_rule_do_not_make_blocks(write_file, read_files):
    lines = ["Pros: light and cheap", "Pros: quiet", "-----", "Note: runs small", "Note: arrived late"]
    assert read_files(write_file("a.txt", "\n".join(lines))).get_fields("text") == lines
