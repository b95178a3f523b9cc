"""Trains and scores the parser."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import batched, groupby
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from turkish.morphology.analyser import Analyser
from turkish.syntax.network import extract_features
from turkish.syntax.parser import MAX_WORDS, Parser, Vocabulary, serialize_model
from turkish.training.lemmas import Treebank

_BATCH_WORDS = 400
_MAX_RARE_COUNT = 4  # features with no more occurrences are dropped


class _Example(NamedTuple):
    feature_ids: Tensor
    treebank_id: Tensor
    heads: Tensor
    relation_ids: Tensor


def train_parser(
    treebanks: Sequence[Treebank], analyser: Analyser, epochs: int, report: Callable[[str], None]
) -> bytes:
    """The treebank's id is an input, so the network learns syntax from all treebanks and conventions from the first."""
    torch.manual_seed(0)
    sentences = [
        (treebank_id, words, analyser.analyze([word.form for word in words]))
        for treebank_id, treebank in enumerate(treebanks)
        for words in treebank
        if len(words) <= MAX_WORDS
    ]
    feature_counts = Counter(
        feature for *_, analyses in sentences for word in analyses for feature in extract_features(word)
    )
    main_relations = sorted({word.relation for words in treebanks[0] for word in words if word.head} or {"dep"})
    other_relations = sorted({word.relation for _, words, _ in sentences for word in words} - set(main_relations))
    features = [feature for feature, count in feature_counts.items() if count > _MAX_RARE_COUNT]
    vocabulary = Vocabulary(features, main_relations + other_relations, len(main_relations), len(treebanks))
    examples = [
        _Example(
            vocabulary.encode_sentence(analyses),
            torch.tensor(treebank_id),
            torch.tensor([word.head for word in words]),
            torch.tensor([vocabulary.relations.index(word.relation) for word in words]),
        )
        for treebank_id, words, analyses in sentences
    ]
    network = vocabulary.build_network()
    rng = random.Random(0)
    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.95), weight_decay=0.03, fused=True)
    for epoch in range(epochs):
        # The last epochs subsample all treebanks but the first.
        sampling_rate = 1 if epoch < 0.75 * epochs else 0.3
        sampled = [example for example in examples if not example.treebank_id or rng.random() < sampling_rate]
        batches = _build_batches(sampled, rng)
        total_loss = 0.0
        for step, batch in enumerate(batches):
            progress = (epoch + step / len(batches)) / epochs
            optimizer.param_groups[0]["lr"] = 0.004 * min(1, 2 * (1 - progress))
            head_scores, child_states, head_states = network(batch.feature_ids, batch.treebank_id)
            loss = functional.cross_entropy(head_scores.mT, batch.heads, reduction="sum", label_smoothing=0.03)
            relation_scores = network.score_relations(child_states, head_states, batch.heads)
            loss += 0.5 * functional.cross_entropy(relation_scores.mT, batch.relation_ids, reduction="sum")
            optimizer.zero_grad()
            (loss / _BATCH_WORDS).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimizer.step()
            total_loss += loss.item()
        word_count = sum(batch.heads.numel() for batch in batches)
        report(f"Epoch {epoch + 1} of {epochs}: loss {total_loss / word_count:.3f}")
    return serialize_model(vocabulary, network)


def _build_batches(examples: list[_Example], rng: random.Random) -> list[_Example]:
    """Stacks sentences of equal length, so that no batch needs padding."""
    batches = []
    examples = sorted(examples, key=lambda example: (len(example.heads), rng.random()))
    for length, group in groupby(examples, lambda example: len(example.heads)):
        for batch in batched(group, max(1, _BATCH_WORDS // length)):
            batches.append(_Example(*map(torch.stack, zip(*batch, strict=True))))
    rng.shuffle(batches)
    return batches


def evaluate_parser(parser: Parser, treebank: Treebank) -> dict[str, float]:
    """Returns the unlabelled and labelled attachment scores, excluding punctuation."""
    parsed = parser.parse([[word.form for word in words] for words in treebank])
    pairs = [pair for row in zip(parsed, treebank, strict=True) for pair in zip(*row, strict=True)]
    pairs = [(predicted, gold) for predicted, gold in pairs if gold.upos != "PUNCT"]
    attached = [(predicted, gold) for predicted, gold in pairs if predicted.head == gold.head]
    labelled_count = sum(predicted.relation == gold.relation for predicted, gold in attached)
    return {"uas": 100 * len(attached) / len(pairs), "las": 100 * labelled_count / len(pairs)}
