"""Trains and scores the entity model."""

import lzma
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import pycrfsuite

from turkish.entities.features import extract_features
from turkish.entities.recognizer import HIDDEN_LABEL_PREFIX, EntityRecognizer, decode_spans
from turkish.morphology.analyser import Analyser
from turkish.tokenizer import split_at_spaces

LabelledSentences = Sequence[Sequence[tuple[str, str]]]
_NAME_LABELS = ("PERSON", "LOCATION", "ORGANIZATION")
# OntoNotes's and CoNLL's labels. Other labels are not mapped.
_LABEL_MAPPING = {
    "PER": "PERSON",
    "GPE": "LOCATION",
    "LOC": "LOCATION",
    "ORG": "ORGANIZATION",
    **dict.fromkeys(("CARDINAL", "ORDINAL", "QUANTITY"), ""),
    **dict.fromkeys(("EVENT", "FAC", "LAW"), HIDDEN_LABEL_PREFIX + "named"),
    **dict.fromkeys(("PRODUCT", "WORK_OF_ART"), HIDDEN_LABEL_PREFIX + "work"),
    **dict.fromkeys(("NORP", "LANGUAGE"), HIDDEN_LABEL_PREFIX + "people"),
    "TITLE": HIDDEN_LABEL_PREFIX + "title",
}


def _convert_to_bioes(sentence: Sequence[tuple[str, str]]) -> list[str]:
    labels = [_LABEL_MAPPING.get(tag[2:], tag[2:]) for _, tag in sentence]
    tags = [tag[:2] + label if label else "O" for (_, tag), label in zip(sentence, labels, strict=True)]
    # A name's last word is marked too, since in Turkish it takes the suffix.
    ends_name = [
        next_tag != f"I{tag[1:]}" and tag[2:] in _NAME_LABELS
        for tag, next_tag in zip(tags, [*tags[1:], "O"], strict=True)
    ]
    return [
        {"B": "S", "I": "E"}[tag[0]] + tag[1:] if is_last else tag for tag, is_last in zip(tags, ends_name, strict=True)
    ]


def train_recognizer(sentences: LabelledSentences, analyser: Analyser) -> bytes:
    trainer = pycrfsuite.Trainer(
        "lbfgs", {"c1": 0.35, "c2": 0.6, "max_iterations": 120, "feature.minfreq": 2}, verbose=False
    )
    for sentence in sentences:
        trainer.append(extract_features(analyser.analyze([word for word, _ in sentence])), _convert_to_bioes(sentence))
    with tempfile.TemporaryDirectory() as directory:
        trainer.train(f"{directory}/model")
        return lzma.compress(Path(directory, "model").read_bytes())


def evaluate_recognizer(recognizer: EntityRecognizer, sentences: LabelledSentences) -> dict[str, float]:
    """Returns the exact-span F1 of each label, and under `names` that of persons, locations and organizations."""
    correct_counts = Counter[str]()
    total_counts = Counter[str]()  # predicted plus gold
    for sentence in sentences:
        text = " ".join(word for word, _ in sentence)
        starts = [0, *accumulate(len(word) + 1 for word, _ in sentence)]
        gold = {
            (starts[start], starts[end] - 1, label) for start, end, label in decode_spans(_convert_to_bioes(sentence))
        }
        predicted = set(recognizer.find_entities(text, split_at_spaces(text)))
        correct_counts.update(label for *_, label in predicted & gold)
        total_counts.update(label for *_, label in (*predicted, *gold))
    name_f1 = (
        200
        * sum(correct_counts[label] for label in _NAME_LABELS)
        / (sum(total_counts[label] for label in _NAME_LABELS) or 1)
    )
    return {"names": name_f1} | {
        label: 200 * correct_counts[label] / total_counts[label] for label in sorted(total_counts)
    }
