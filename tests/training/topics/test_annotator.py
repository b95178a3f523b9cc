import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.training.topics.fakes import FakeEncoder, generate_reviews
from training.errors import TrainingError
from training.topics.annotator import Annotator, validate_names
from training.topics.cache import open_cache
from training.topics.model import Example, TopicModel, fit_topic_model
from training.topics.sample import draw_sample

NAMES = ["battery", "delivery", "screen"]
TEXTS, EXPECTED = map(list, zip(*generate_reviews(120), strict=True))


def build_annotator(encoder, cache, texts=TEXTS, names=NAMES, language="en", **options):
    sample = draw_sample(((text, 0) for text in texts), 100_000)
    return Annotator(names, sample, corpus_name="shop", language=language, encoder=encoder, cache=cache, **options)


def annotate(annotator, texts, polarity=0):
    labels = annotator.annotate(texts, [polarity] * len(texts))
    return [{name: label.sentiment for name, label in topics.items()} for topics in labels]


def test_names_alone_find_related_words_and_each_topics_sentiment(encoder, cache):
    assert any("charger" in text for text in TEXTS)
    assert annotate(build_annotator(encoder, cache), TEXTS) == EXPECTED


def test_one_name_does_not_claim_the_other_topics(encoder, cache):
    expected = [{name: topics[name] for name in topics if name == "battery"} for topics in EXPECTED]
    assert annotate(build_annotator(encoder, cache, names=["battery"]), TEXTS) == expected


def test_turkish_names_match_inflected_words(encoder, cache):
    texts = ["Pili harika ama kargosu berbat", "Dün aldım"]
    annotator = build_annotator(encoder, cache, texts, ["pil", "kargo"], "tr")
    assert annotate(annotator, texts) == [{"pil": "positive", "kargo": "negative"}, {}]


def test_a_rating_decides_a_factual_mention_but_not_an_opinion(encoder, cache):
    annotator = build_annotator(encoder, cache)
    texts = ["The battery", "The battery is great", "The battery is terrible"]
    assert [topics["battery"] for topics in annotate(annotator, texts, -1)] == ["negative", "positive", "negative"]
    assert [topics["battery"] for topics in annotate(annotator, texts, 1)] == ["positive", "positive", "negative"]


def test_a_second_run_encodes_only_new_reviews_and_keeps_old_labels(encoder, cache):
    first_labels = annotate(build_annotator(encoder, cache), TEXTS)
    encoder.encoded_texts.clear()
    texts = [*TEXTS, "The screen is bad today"]
    annotator = build_annotator(encoder, cache, texts)
    assert annotate(annotator, texts) == [*first_labels, {"screen": "negative"}]
    assert encoder.encoded_texts == ["The screen is bad today"]
    assert annotator.computed_count == 1


def test_other_reviews_under_the_same_name_get_a_new_model(encoder, cache):
    build_annotator(encoder, cache, ["The battery is great"])
    assert annotate(build_annotator(encoder, cache), TEXTS) == EXPECTED


def test_examples_teach_a_meaning_that_the_name_lacks(encoder, cache):
    examples = [Example(text, topics) for text, topics in generate_reviews(60, seed=1)]
    for index in range(10):
        examples.append(Example(f"Poor autonomy {index}", {"battery": "negative"}))
        examples.append(Example(f"The autonomy is good {index}", {"battery": "positive"}))
    text = "The autonomy is great"
    assert annotate(build_annotator(encoder, cache), [text]) == [{}]
    annotator = build_annotator(encoder, cache, examples=examples)
    assert annotate(annotator, [text, *TEXTS]) == [{"battery": "positive"}, *EXPECTED]


def test_a_topic_that_no_example_has_is_still_found_by_its_name(encoder, cache):
    examples = [
        Example(text, {name: topics[name] for name in topics if name != "screen"})
        for text, topics in generate_reviews(60, seed=1)
    ]
    assert annotate(build_annotator(encoder, cache, examples=examples), TEXTS) == EXPECTED


def test_a_corrected_review_keeps_the_users_labels(encoder, cache):
    examples = [Example("The battery is great", {"screen": "neutral"})]
    annotator = build_annotator(encoder, cache, examples=examples)
    assert annotate(annotator, ["The battery is great"]) == [{"screen": "neutral"}]


@pytest.mark.parametrize("texts", [[], [""], ["👍", "5"]])
def test_a_corpus_without_words_has_no_topics(encoder, cache, texts):
    assert annotate(build_annotator(encoder, cache, texts), texts) == [{}] * len(texts)


@pytest.fixture(scope="module", params=[0, 20], ids=["names", "examples"])
def model(request):
    examples = [Example(*review) for review in generate_reviews(request.param, seed=1)]
    return fit_topic_model(FakeEncoder(), NAMES, TEXTS, "en", examples)


@settings(max_examples=25)
@given(st.lists(st.sampled_from(TEXTS) | st.text(max_size=40), min_size=1, max_size=5))
def test_mentions_depend_on_neither_the_batch_nor_serialization(model, texts):
    restored = TopicModel.from_bytes(model.to_bytes())
    separately = [restored.find_mentions(FakeEncoder(), [text])[0] for text in texts]
    together = model.find_mentions(FakeEncoder(), texts)
    flatten = lambda reviews: [value for mentions in reviews for mention in mentions for value in mention]  # noqa: E731
    assert list(map(len, together)) == list(map(len, separately))
    assert flatten(together) == pytest.approx(flatten(separately), abs=0.002)


def test_a_turkish_name_gets_turkish_prompts_in_an_english_corpus(encoder):
    fit_topic_model(encoder, ["kargo", "battery"], TEXTS, "en")
    assert "kargo harika." in encoder.encoded_texts
    assert "battery harika." not in encoder.encoded_texts


def test_repeated_names_are_merged():
    assert validate_names([" battery  life", "Battery Life", "Is\u0327ık", "isik"]) == ["battery life", "Işık"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([""], "contain a letter"),
        (["123"], "contain a letter"),
        (["a\x1b[2J"], "printable"),
        (["a" * 101], "more than 100 characters"),
        ([f"topic {index}" for index in range(101)], "the limit is 100"),
    ],
)
def test_invalid_names_are_refused(names, expected):
    with pytest.raises(TrainingError, match=expected):
        validate_names(names)


@pytest.mark.parametrize("language", ["TR", "tr-TR", "turkish"])
def test_a_misspelt_language_is_refused(encoder, cache, language):
    with pytest.raises(TrainingError, match="not a language code"):
        build_annotator(encoder, cache, language=language)


def test_a_damaged_cache_is_named_in_the_error(tmp_path):
    path = tmp_path / "topics.sqlite"
    path.write_text("not a database" * 100)
    with pytest.raises(TrainingError, match=r"topics\.sqlite.*safe to delete"), open_cache(path):
        pass
