import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.schema_inference import infer_mapping

TEXTS = [
    "The soup was cold, and nobody came to ask about it",
    "Lovely terrace and very patient staff",
    "Portions have shrunk since last summer",
    "We queued for two hours in the sun",
]
OTHER_TEXTS = [
    "Sorry to hear that, please write to us",
    "Thank you for coming by today",
    "We will tell the chef of this",
    "Booking ahead avoids the long queue",
]
HEADLINES = ["Bad soup", "Great terrace", "Smaller now", "Too crowded"]
STARS = [1, 5, 3, 2]
DATES = ["2024-02-01", "2024-02-03", "2024-03-07", "2024-04-20"]
LABELS = ["Olumsuz", "Olumlu", "Olumsuz", "Olumsuz"]
ITEMS = ["Old Tower", "Old Tower", "Harbour Inn", "Harbour Inn"]
NAMES = ["Wren A.", "Ash B.", "Kim C.", "Lee D."]


def build_records(columns):
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def infer_columns(columns, *arguments, **options):
    return infer_mapping(build_records(columns), *arguments, **options).columns


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("Müşteri Puanı", STARS, "rating"),
        ("starRating", ["ONE", "FIVE", "THREE", "TWO"], "rating"),
        ("author_details.rating", STARS, "rating"),
        ("zq7", STARS, "rating"),
        ("zq7", ["1 star", "5 stars", "3 stars", "2 stars"], "rating"),
        ("num_photos", STARS, None),
        ("product.rating", STARS, None),
        ("sentiment_score", [0.1, 0.9, -0.3, 0.2], None),
        ("Rating", [0, 1, 0, 0], "label"),
        ("Rating", LABELS, "label"),
        ("zq7", LABELS, "label"),
        ("Konu Grubu", ["kargo", "fiyat", "kargo", "kargo"], "label"),
        ("country", ["TR", "DE", "TR", "TR"], None),
        ("date_of_review", DATES, "date"),
        ("zq7", DATES, "date"),
        ("scraped_at", DATES, None),
        ("lastModifiedDate", [1706745600000] * 4, "date"),
        ("time", ["09:12", "10:00", "11:30", "23:59"], "time"),
        ("title", HEADLINES, "title"),
        ("title", ["Great", "Bad", "Great", "Great"], "title"),
        ("title", ITEMS, "item"),
        ("name", NAMES, "author_name"),
        ("name", ["Kettle"] * 4, "item_title"),
        ("Restaurant Name", ITEMS, "item_title"),
        ("reviewer", NAMES, "author_name"),
        ("reviewer", ["u1", "u2", "u3", "u4"], "author"),
        ("id", [0, 1, 2, 3], None),
        ("id", [907, 15, 388, 41], "id"),
        ("Satıcı Cevabı", OTHER_TEXTS, "reply"),
        ("response_from_owner_text", OTHER_TEXTS, "reply"),
        ("cleaned_review", OTHER_TEXTS, None),
        ("review_author", NAMES, "author_name"),
        ("Score", [0.1, 0.9, -0.3, 0.2], None),
        ("review_rating", ["Overall1", "Overall5", "Overall3", "Overall2"], "rating"),
        ("Overall for product", ["Arvosana 1/5", "Arvosana 5/5", "No overall review", "Arvosana 5/5"], "rating"),
        ("YorumYapilanKurum", ["ak", "kara", "ak", "ak"], None),
        ("Brand", ITEMS, "item"),
        ("isPurchaseVerified", [True, False, True, True], "verified"),
    ],
)
def test_names_and_values_decide_together(name, values, expected):
    expected_columns = {"text": "review"} | ({expected: name} if expected else {})
    assert infer_columns({name: values, "review": TEXTS}) == expected_columns


def test_values_overrule_a_misleading_name():
    assert infer_columns({"Review": LABELS, "zq7": TEXTS}) == {"text": "zq7", "label": "Review"}


@pytest.mark.parametrize(
    "name", ["verified_reviews", "customer_review", "Müşteri Görüşü", "a-size-base 3", "Description"]
)
def test_long_varied_strings_are_the_text(name):
    assert infer_columns({name: [f"{text}. {text}" for text in TEXTS], "stars": STARS}) == {
        "text": name,
        "rating": "stars",
    }


def test_a_column_of_headlines_is_not_the_text_whatever_its_name():
    columns = {"Review": [f"{HEADLINES[index % 4]} {index}" for index in range(12)]}
    columns["Description"] = [f"{TEXTS[index % 4]}, on day {index}" for index in range(12)]
    assert infer_columns(columns) == {"text": "Description", "title": "Review"}


def test_short_texts_do_not_yield_to_headlines():
    columns = {"item": ["a"] * 20, "text": ["fine", "so so"] * 10, "title": [f"Great lamp {n}" for n in range(20)]}
    assert infer_columns(columns) == {name: name for name in columns}


def test_descriptions_in_the_first_person_are_reviews():
    columns = {"Name": NAMES, "Title": HEADLINES, "Description": [f"I think: {text}" for text in TEXTS]}
    assert infer_columns(columns) == {"text": "Description", "title": "Title", "author_name": "Name"}


def test_an_id_and_a_name_of_adjacent_rows_are_the_item():
    columns = infer_columns({"Lecturer_ID": [1, 1, 2, 2], "Lecturer_Name": ITEMS, "text": TEXTS, "stars": STARS})
    assert (columns["item"], columns["item_title"]) == ("Lecturer_ID", "Lecturer_Name")


def test_confidence_reflects_the_evidence():
    confidence = infer_mapping(build_records({"text": TEXTS, "givenStars": STARS, "zq7": DATES})).confidence
    assert 1 >= confidence["text"] > confidence["rating"] > confidence["date"] > 0


def test_equally_likely_columns_are_ties():
    mapping = infer_mapping(
        build_records({"xa": TEXTS, "xb": OTHER_TEXTS, "food_score": STARS, "decor_score": STARS[::-1]})
    )
    assert mapping.ties == {"text": ["xa", "xb"], "rating": ["food_score", "decor_score"]}
    assert infer_mapping(build_records({"xa": TEXTS, "xb": OTHER_TEXTS}), {"text": "xb"}).ties == {}


def test_aspect_ratings_are_not_the_rating():
    assert infer_columns({"text": TEXTS, "speed": STARS, "service": STARS[::-1], "flavour": STARS}) == {"text": "text"}


def test_pros_and_cons_are_parts_of_the_text():
    mapping = infer_mapping(build_records({"headline": HEADLINES, "pros": TEXTS, "cons": OTHER_TEXTS, "likes": STARS}))
    assert (mapping.text_columns, mapping.columns["helpful_yes"]) == (["pros", "cons"], "likes")


def test_a_known_item_makes_the_title_a_headline():
    assert infer_columns({"title": ITEMS, "text": TEXTS}, has_item=True) == {"text": "text", "title": "title"}


def test_a_description_is_a_text_only_beside_a_verdict():
    columns = {"product_id": ["a", "b", "c", "d"], "description": TEXTS}
    assert infer_mapping(build_records(columns)).describes_items
    assert infer_columns(columns | {"stars": STARS})["text"] == "description"


@settings(max_examples=25)
@given(st.permutations([("text", TEXTS), ("rating", STARS), ("date", DATES), ("label", LABELS), ("title", HEADLINES)]))
def test_values_alone_decide_in_any_column_order(fields):
    columns = {str(number): values for number, (_, values) in enumerate(fields, 1)}
    assert infer_columns(columns) == {field: str(number) for number, (field, _) in enumerate(fields, 1)}


LONG_TEXTS = [f"I would say that {TEXTS[index % 4].lower()}, on day {index}" for index in range(20)]
URLS = ["https://shop.example/kettle-p-7001"] * 10 + ["https://shop.example/lamp-p-7002"] * 10


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("Rating", [4.3] * 10 + [3.9] * 10, None),
        ("Rating", [4.3, 3.9] * 10, "rating"),
        ("Rating", [5] * 10 + [4] * 10, "rating"),
        ("score", [0.9981, 0.5127] * 10, None),
        ("score", [218, 3] * 10, None),
        ("review_score_badge", [9, 10, 8, 10] * 5, "rating"),
        ("oy", [0, 0, 0, 3] * 5, None),
        ("Phone Name", ["Brio 6"] * 20, "item_title"),
        ("Destination", ["Izmir", "Bursa", "Izmir", "Konya"] * 5, None),
        ("ad", ["**** ****", "**** ****", "H** G**", "Arzu T."] * 5, "author_name"),
        ("Şube Adı", ITEMS * 5, "item_title"),
        ("status", [0, 1] * 10, "label"),
        ("Name", ["Shop Customer"] * 19 + ["Wren A."], "author_name"),
        ("Place", ["Izmir", "Bursa", "Izmir", "Konya"] * 5, None),
        ("Place", ["Old Tower"] * 10 + ["Harbour Inn"] * 10, "item"),
        ("Başlık", ["Hızlı teslimat", "Fiyat performans", "Kargo", "Teşekkürler"] * 5, "title"),
        ("Link", URLS, "item"),
        ("Link", [f"{URLS[0]}?page={index // 5}" for index in range(20)], None),
        ("Link", [f"{URLS[0]}/page/{index // 5}" for index in range(20)], None),
        ("id", [907 + index % 15 for index in range(20)], None),
    ],
)
def test_the_order_and_the_repeats_of_values_are_evidence(name, values, expected):
    expected_columns = {"text": "review"} | ({expected: name} if expected else {})
    assert infer_columns({name: values, "review": LONG_TEXTS}) == expected_columns


def test_the_headlines_of_a_repeated_page_are_no_items():
    columns = {"title": ["Soup", "Terrace", "Portions", "Queue"] * 5, "review": LONG_TEXTS[:4] * 5}
    assert infer_columns(columns) == {"title": "title", "text": "review"}


def test_headlines_are_the_text_if_there_is_no_other():
    columns = {"Review Title": ["Soup again", "About time", "Smaller now", "Unexpected"], "Rating": STARS}
    assert infer_columns(columns) == {"text": "Review Title", "rating": "Rating"}


def test_headlines_yield_to_reviews_under_a_standard_header():
    columns = {"Product": ["Kettle"] * 20, "Review": [f"Headline {n}" for n in range(20)], "Description": LONG_TEXTS}
    assert infer_columns(columns)["text"] == "Description"


def test_a_flag_that_is_named_like_a_label_is_the_label():
    columns = {"metin": TEXTS, "olumlu": [True] * 4, "oy": [0, 1, 0, 0]}
    assert infer_columns(columns) == {"text": "metin", "label": "olumlu"}


@pytest.mark.parametrize(("prices", "expected"), [([50, 70, 40, 80], "item_title"), ([50] * 4, "author_name")])
def test_a_name_with_a_price_of_its_own_is_the_item(prices, expected):
    assert infer_columns({"name": NAMES, "price": prices, "review": TEXTS}) == {expected: "name", "text": "review"}


def test_the_model_is_the_item_and_not_its_brand():
    columns = {"Marka": ["Ak", "Ak", "Gök", "Gök"], "Model": ["X1", "X2", "Y1", "Y1"], "Yorum": TEXTS}
    assert infer_columns(columns) == {"text": "Yorum", "item": "Model"}
