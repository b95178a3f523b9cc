from tests.training.topics.fakes import generate_reviews
from training.topics.discovery import propose_topics
from training.topics.sample import draw_sample

REVIEWS = [(text, 1) for text, _ in generate_reviews(150)]


def propose(encoder, reviews, count, language="en"):
    return propose_topics(draw_sample(reviews, 100_000), language, encoder, count)


def test_the_subjects_of_opinions_are_proposed_and_not_the_product(encoder):
    reviews = REVIEWS + [(f"I love this phone, the phone is great {index}", 1) for index in range(80)]
    assert set(propose(encoder, reviews, 3)) == {"battery", "delivery", "screen"}


def test_a_main_complaint_is_first_although_it_has_no_adjective(encoder):
    complaints = [(f"It doesn't stop showing ads {index}", -1) for index in range(12)]
    assert propose(encoder, REVIEWS + complaints, 4)[0] == "ads"


def test_a_noun_is_named_with_its_usual_modifier(encoder):
    reviews = [(f"The customer service is terrible {index}", 0) for index in range(10)]
    assert propose(encoder, reviews, 5) == ["customer service"]


def test_a_model_number_is_not_proposed(encoder):
    reviews = [(f"The SM58 is great and the screen is good {index}", 0) for index in range(10)]
    assert propose(encoder, reviews, 5) == ["screen"]


def test_turkish_topics_are_lemmas(encoder):
    reviews = [(f"Bu filmin müzikleri harika {index}", 0) for index in range(10)]
    assert propose(encoder, reviews, 5, "tr") == ["müzik"]


def test_too_little_text_gives_no_topics(encoder):
    assert propose(encoder, [("Great", 1)], 5) == []
