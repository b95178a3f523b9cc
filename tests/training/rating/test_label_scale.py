import pytest

from training.errors import TrainingError
from training.polarity import get_polarity
from training.rating.config import load_config
from training.rating.label_scale import LabelScale
from training.rating.predictor import Predictor
from training.rating.train import train


@pytest.mark.parametrize(
    ("labels", "order", "expected_polarities"),
    [
        (["OLUMSUZ", "Tarafsiz", "Olumlu"], "", [-1, 0, 1]),
        (["Not Recommended", "Recommended"], "", [-1, 1]),
        (["very_negative", "negative", "Very-Positive"], "", [-1, -1, 1]),
        (["0", "1.0"], "", [-1, 1]),
        (["-1", "0", "1"], "", [-1, 0, 1]),
        (["0", "1", "2"], "0, 2, 1", [-1, 1, 0]),
        (list("abcd"), "a,b,c,d", [-1, -1, 1, 1]),
        (list("abcdefg"), "a,b,c,d,e,f,g", [-1, -1, -1, 0, 1, 1, 1]),
    ],
)
def test_labels_get_distinct_ratings_of_their_polarity(labels, order, expected_polarities):
    ratings = LabelScale.build(labels, order).get_ratings(labels)
    assert [get_polarity(rating, 5) for rating in ratings] == expected_polarities
    assert len(set(ratings)) == len(labels)


@pytest.mark.parametrize(
    ("labels", "order", "message"),
    [
        (["0", "1", "2"], "", "--set labels="),
        (["kargo", "olumlu"], "", "'kargo', 'olumlu' is unknown"),
        (["a", "b"], "a,c", "two or more of 'a', 'b'"),
        (["a", "b"], "a,b,A", "each once"),
    ],
)
def test_an_unknown_order_is_refused(labels, order, message):
    with pytest.raises(TrainingError, match=message):
        LabelScale.build(labels, order)


@pytest.mark.parametrize("name", ["default", "multinomial-nb"])
def test_a_model_trains_on_labels_where_there_are_no_ratings(make_export, tmp_path, name):
    def replace_rating(row):
        label = "Olumlu" if "harika" in row["text"] else "Olumsuz"
        return row | {"rating": None, "label": label if row["rating"] else label.upper()}

    run = train(make_export(replace_rating, sizes=(200, 30, 30), rating_max=None), load_config(name), tmp_path)
    assert run.metrics["accuracy"] == run.metrics["label_accuracy"] == 100
    assert run.metrics["test_reviews"] == 30
    predictions = Predictor(run).predict(["çok harika bir film", "çok berbat bir film"])
    assert [prediction.predicted_label for prediction in predictions] == ["Olumlu", "Olumsuz"]
