import pytest

from training.errors import TrainingError
from training.exports import Review
from training.generation.data.attributes import Attributes
from training.generation.generator import Generator


@pytest.fixture
def generator(run):
    return Generator.load(run)


@pytest.mark.parametrize(("rating", "adjective"), [(0.5, "berbat"), (5, "harika")])
@pytest.mark.parametrize("user", ["u1", None])
def test_the_text_follows_the_item_and_the_rating(generator, user, rating, adjective):
    (review,) = generator.generate(rating=rating, user=user, item="İNCE IŞIK")
    assert review.generated.startswith("M2'in sonu ")
    assert adjective in review.generated


def test_an_unknown_item_gets_a_review_and_a_note_of_near_matches(generator):
    events = []
    (review,) = generator.generate(rating=5, item="Issız Ada", user="new", on_event=events.append)
    assert (review.item_title, review.user, bool(review.generated)) == ("Issız Ada", None, True)
    assert "new item's title. Near matches: Issız Adam (site:m1)" in events[0].text


def test_a_new_item_leaves_the_shared_generator_unchanged(generator):
    def get_notes():
        events = []
        generator.generate(rating=5, item="Issız Ada", weigh=True, on_event=events.append)
        return events

    items = list(generator.attributes.all_items)
    assert get_notes() == get_notes()
    assert generator.attributes.all_items == generator.family.attributes.all_items == items


def test_an_unknown_user_and_an_unseen_rating_are_noted(generator):
    events = []
    (review,) = generator.generate(rating=4, user="nobody", on_event=events.append)
    assert review.user is None
    assert [event.text for event in events] == [
        "The run hasn't learned the rating 4, so it uses 4.5.",
        "The run hasn't learned the user 'nobody', so it writes as an unknown user.",
    ]


@pytest.mark.parametrize("rating", [0, -1, 5.5, float("nan")])
def test_a_rating_outside_the_scale_is_refused(generator, rating):
    with pytest.raises(TrainingError, match=r"scale, 0\.5 to 5"):
        generator.generate(rating=rating)


def test_texts_are_distinct_and_determined_by_the_seed(generator):
    texts = [review.generated for review in generator.generate(rating=5, item="m1", count=8)]
    assert len(set(texts)) == 8
    assert texts == [review.generated for review in generator.generate(rating=5, item="m1", count=8)]
    assert texts != [review.generated for review in generator.generate(rating=5, item="m1", count=8, seed=1)]


def test_item_ids_are_per_source_and_fine_ratings_are_bucketed():
    reviews = [Review(str(index), "ab"[index % 2], None, "1", None, index, "x") for index in range(101)]
    attributes = Attributes.build(reviews, [Review("t", "a", None, "2", "New", 1, "x")])
    assert [attributes.get_item_id(*key) for key in [("a", "1"), ("b", "1"), ("a", "2")]] == [1, 2, 3]
    assert attributes.ratings == list(range(0, 101, 5))
    assert [item.title for item in attributes.untrained_items] == ["New"]
