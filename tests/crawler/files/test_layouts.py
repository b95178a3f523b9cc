import datetime as dt
import json

import pytest

from db.records import Item, Review

REVIEW_DATE = dt.date(2014, 2, 28)
AMAZON_2014_ROW = {"reviewerID": "A1", "asin": "B1", "reviewerName": "Sam", "overall": 4.0, "summary": "Good"}
AMAZON_2014_ROW |= {"unixReviewTime": 1393545600, "reviewTime": "02 28, 2014"}


def build_review(**fields):
    defaults = {"item": "B1", "author": "A1", "text": "Works", "rating": 4, "rating_max": 5, "date": REVIEW_DATE}
    return Review(**defaults | fields)


def test_amazon_2014(write_file, read_files):
    metadata = (
        "{'asin': 'B1', 'title': \"Sam's pedal\", 'imUrl': 'x', 'price': 3.5, 'categories': [['A', 'B'], ['A', 'C']]}"
    )
    reviews = [AMAZON_2014_ROW | {"reviewText": "Works", "helpful": [2, 3]}]
    result = read_files(write_file("reviews.json", reviews), write_file("meta.json", metadata), rating_max=None)
    extra = {"reviewTime": "02 28, 2014"}
    assert result.reviews == [build_review(author_name="Sam", title="Good", helpful_yes=2, helpful_all=3, extra=extra)]
    assert result.items == {"B1": Item(id="B1", title="Sam's pedal", categories=["A", "B", "C"], extra={"price": 3.5})}


def test_amazon_2018(write_file, read_files):
    reviews = [AMAZON_2014_ROW | {"reviewText": "Works", "vote": "1,204", "style": {"Size:": "L"}}, AMAZON_2014_ROW]
    metadata = {
        "asin": "B1",
        "title": "Pedal",
        "main_cat": "M",
        "category": ["A"],
        "description": ["x", "y"],
        "date": "",
    }
    result = read_files(write_file("reviews.json", reviews), write_file("meta.json", [metadata]), rating_max=None)
    assert result.get_fields("text", "helpful_yes", "rating_max") == [("Works", 1204, 5), ("", None, 5)]
    assert result.items["B1"] == Item(
        id="B1", title="Pedal", categories=["A"], description="x\ny", extra={"main_cat": "M"}
    )


def test_amazon_2023(write_file, read_files):
    row = {"rating": 4.0, "title": "Good", "text": "Works", "images": [], "asin": "B2", "parent_asin": "B1"}
    row |= {"user_id": "A1", "timestamp": 1393545600123, "helpful_vote": 2, "verified_purchase": True}
    metadata = {"parent_asin": "B1", "title": "Book", "average_rating": 4.2, "author": {"name": "N"}, "categories": []}
    result = read_files(write_file("Books.jsonl", [row]), write_file("meta_Books.jsonl", [metadata]), rating_max=None)
    assert result.reviews == [build_review(title="Good", helpful_yes=2, verified=True, extra={"asin": "B2"})]
    assert result.items == {"B1": Item(id="B1", title="Book", extra={"average_rating": 4.2})}


def test_the_yelp_directory(write_file, read_files, tmp_path):
    parts = {
        "review": {"review_id": "r", "user_id": "A1", "business_id": "B1", "stars": 4.0, "useful": 1, "text": "Works"}
        | {"date": "2014-02-28 22:09:11"},
        "business": {"business_id": "B1", "name": "Cafe", "stars": 4.5, "review_count": 7, "categories": "Tea, Food"},
        "tip": {"user_id": "A1", "business_id": "B1", "text": "Go early", "compliment_count": 0},
        "user": {"user_id": "A1", "name": "Sam"},
    }
    for part, row in parts.items():
        write_file(f"yelp/yelp_academic_dataset_{part}.json", [row])
    result = read_files(tmp_path / "yelp", rating_max=None)
    assert result.reviews == [build_review(id="r", helpful_yes=1, time=dt.time(22, 9, 11))]
    assert (result.items["B1"].title, result.items["B1"].categories) == ("Cafe", ["Tea", "Food"])
    assert "yelp_academic_dataset_tip.json" in result.report.notes[0]


def test_the_aclimdb_directories(write_file, read_files, tmp_path):
    for name in ("train/pos/0_9", "train/pos/1_7", "test/neg/0_1", "train/unsup/0_0"):
        write_file(f"aclImdb/{name}.txt", f"{name}<br />é")
    write_file(
        "aclImdb/train/urls_pos.txt", "".join(f"http://films.example/title/tt0{n}/usercomments\n" for n in (1, 2))
    )
    write_file("aclImdb/imdb.vocab", "the\n")
    assert read_files(tmp_path / "aclImdb", rating_max=None).get_fields(
        "item", "rating", "rating_max", "split", "text"
    ) == [
        ("unknown", 1, 10, "test", "test/neg/0_1<br />é"),
        ("tt01", 9, 10, "train", "train/pos/0_9<br />é"),
        ("tt02", 7, 10, "train", "train/pos/1_7<br />é"),
    ]


@pytest.mark.parametrize("ids", ["A2SUAM1J3GNN3B\t0000013714", "0000013714\tA2SUAM1J3GNN3B"])
def test_the_three_files_of_dong_et_al(write_file, read_files, tmp_path, ids):
    for name in ("train", "dev", "test"):
        write_file(f"dong/{name}.txt", f'{ids}\t5.0\t" a good book , user , item , text\n')
    assert read_files(tmp_path / "dong", rating_max=None).get_fields(
        "author", "item", "rating", "rating_max", "text", "split"
    ) == [
        ("A2SUAM1J3GNN3B", "0000013714", 5, 5, '" a good book , user , item , text', split)
        for split in ("validation", "test", "train")
    ]


def build_saved_page(name, rating, rating_max):
    rating_node = {"@type": "Rating", "ratingValue": rating, "bestRating": rating_max}
    reviews = [
        {"@type": "Review", "author": "Ali", "reviewBody": f"{name} çok güzel bir film.", "reviewRating": rating_node}
    ]
    film = {"@context": "https://schema.org", "@type": "Movie", "name": name, "review": reviews}
    return f'<html><script type="application/ld+json">{json.dumps(film)}</script></html>'


def test_a_directory_of_saved_pages(write_file, read_files, tmp_path):
    write_file("pages/kuyu.html", build_saved_page("Kuyu", 4, 5))
    write_file("pages/more/yol.HTM", build_saved_page("Yol", 9, 10))
    write_file("pages/kuyu_files/advert.html", build_saved_page("Reklam", 5, 5))
    about_path = write_file("pages/about.html", "<html><body>Hakkımızda</body></html>")
    result = read_files(tmp_path / "pages", rating_max=None)
    assert result.get_fields("rating", "rating_max") == [(4, 5), (9, 10)]
    assert sorted(item.title for item in result.items.values()) == ["Kuyu", "Yol"]
    assert [row.file for row in result.report.bad_rows] == [str(about_path)]


def test_a_letterboxd_export(write_file, read_files):
    content = "Date,Name,Year,Letterboxd URI,Rating,Review\n2023-09-02,Kuyu,1968,https://films.example/4,1.5,Ağır\n"
    result = read_files(write_file("reviews.csv", content), rating_max=None)
    assert result.get_fields("item", "author_name", "rating", "rating_max") == [("Kuyu", None, 1.5, 5)]
