"""Scores a candidate for a text's next sentence: whether it is fluent, is new, and suits the item and the rating.

The weights were chosen by reading texts for the Turkish validation reviews. Their unit is log-probability per word.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from training.generation.data.copy_detection import COPY_ORDER
from training.generation.data.vocabulary import EOS, PAD, is_sentence_end
from training.generation.data.word_ngrams import Words
from training.generation.data.word_statistics import MAX_ORDER, WordStatistics
from training.generation.decoding.discriminator import LinearDiscriminator

# This share of each word's unigram log-probability is taken out, so that a rare word costs little (Lau et al., 2017).
_UNIGRAM_WEIGHT = 0.9
_UNSEEN_NGRAM_PENALTIES = {3: 0.6, 4: 0.25}  # by order, for each n-gram that no training review has
_MIN_WORDS = 3
_MISSING_WORD_PENALTY = 1.0
_WORD_BONUS = 0.08  # without it, most sentences have three or four words
_MAX_BONUS_WORDS = 9

_OPENER_PENALTY = 0.5  # the model doesn't know what a "but" contradicts, or what a "because" explains

_COPY_PENALTY = 4.0  # a replayed sentence is fluent and has rare words, so it would score best
_INNER_REPEAT_PENALTY = 0.4  # of any stem within a sentence
_REPEATED_STEM_PENALTY = 1.5
_REPEATED_BIGRAM_PENALTY = 2.0
_FUNCTION_WORD_SHARE = 0.004  # of all words; the penalty fades for a stem that is more common

_FOREIGN_WORD_PENALTY = 3.0
_MAX_FREE_FOREIGNNESS = 0.8  # a name has about 2, a genre 1.3, and "effects" under 0.5

_POLARITY_RATIO_WEIGHT = 0.8
_DISCRIMINATOR_WEIGHT = 1.6
_MAX_LOG_ODDS = 0.8  # a stronger opinion gains nothing

_EARLY_END_PENALTY = 5.0  # times the logarithm of the planned length over the length
_KEYWORD_BONUS = 6.0


class Targets(NamedTuple):
    """What each input's text should be."""

    lengths: Tensor
    items: Tensor
    polarities: Tensor
    leanings: Tensor


class _Sentences(NamedTuple):
    """The candidates. A tensor has a column per token of the sentence, and `texts` one per token of the whole text."""

    texts: Words
    is_word: Tensor
    """Whether a complete word ends at the token."""
    ngrams: list[Tensor]
    counts: list[Tensor]
    """Of `ngrams`, by polarity."""

    def mark_inner_ngrams(self, order: int) -> Tensor:
        """Whether an n-gram of `order` ends at the token, and starts no earlier than the previous sentence's end."""
        return self.is_word & (self.is_word.cumsum(dim=1) >= order - 1)


class ReadabilityScorer:
    def __init__(
        self,
        pieces: Sequence[str],
        statistics: WordStatistics,
        targets: Targets,
        discriminator: LinearDiscriminator,
        keywords: Sequence[Tensor],
    ) -> None:
        self._statistics = statistics
        self._targets = targets
        self._discriminator = discriminator
        self._keywords = keywords
        device = targets.lengths.device
        self._is_sentence_end = torch.tensor(list(map(is_sentence_end, pieces)), device=device)
        self._is_abbreviation = torch.tensor(list(map(_is_abbreviation, pieces)), device=device)

    def mark_ends(self, history: Tensor) -> Tensor:
        tokens = history[:, -1]
        return (self._is_sentence_end[tokens] & ~self._is_abbreviation[history[:, -2]]) | (tokens == EOS)

    def compute_scores(self, inputs: Tensor, history: Tensor, log_probabilities: Tensor) -> Tensor:
        length = log_probabilities.shape[1]
        is_complete = self.mark_ends(history)
        texts = self._statistics.hasher.hash_words(history)
        is_word = torch.cat([texts.is_last[:, -length:-1], is_complete[:, None]], dim=1)
        ngrams = texts.hash_ngrams(COPY_ORDER, length)
        counts = [table.look_up(hashes) for table, hashes in zip(self._statistics.ngrams, ngrams, strict=False)]
        sentences = _Sentences(texts, is_word, ngrams, counts)
        shortfalls = (self._targets.lengths[inputs] / (history != PAD).sum(dim=1)).log().clamp(min=0)
        return (
            self._score_fluency(sentences, log_probabilities, is_complete)
            - self._compute_repetition_penalties(sentences)
            + self._score_sentiment(sentences, inputs, history[:, -length:])
            - _OPENER_PENALTY * self._statistics.opener_dependences[history[:, -length]]
            - self._compute_foreign_word_penalties(sentences, inputs)
            - _EARLY_END_PENALTY * shortfalls * (history[:, -1] == EOS)
            + _KEYWORD_BONUS * self._mark_new_keywords(history, length)
        )

    def _score_fluency(self, sentences: _Sentences, log_probabilities: Tensor, is_complete: Tensor) -> Tensor:
        """An incomplete sentence is scored as if it will be long enough and end well."""
        is_word = sentences.is_word
        word_counts = is_word.sum(dim=1) + ~is_complete
        unigram_log_probabilities = ((sentences.counts[0].sum(dim=2) + 1) / self._statistics.word_count).log()
        totals = log_probabilities.sum(dim=1) - _UNIGRAM_WEIGHT * (unigram_log_probabilities * is_word).sum(dim=1)
        scores = totals / word_counts
        for order, penalty in _UNSEEN_NGRAM_PENALTIES.items():
            is_unseen = sentences.counts[order - 1].sum(dim=2) == 0
            scores -= penalty * (is_unseen & sentences.mark_inner_ngrams(order)).sum(dim=1)
        scores += _WORD_BONUS * torch.where(is_complete, word_counts.clamp(max=_MAX_BONUS_WORDS), _MAX_BONUS_WORDS)
        letter_word_counts = (is_word & (sentences.texts.stems[:, -is_word.shape[1] :] != 0)).sum(dim=1)
        missing_word_counts = (_MIN_WORDS - letter_word_counts).clamp(min=0)
        # The last token counts again, since its probability is low after a fragment.
        end_scores = log_probabilities[:, -1] - _MISSING_WORD_PENALTY * missing_word_counts
        return scores + end_scores * is_complete

    def _compute_repetition_penalties(self, sentences: _Sentences) -> Tensor:
        """For repeating the text so far, or a training review."""
        texts, statistics = sentences.texts, self._statistics
        length = sentences.is_word.shape[1]
        stems = texts.stems[:, -length:]
        positions = torch.arange(texts.stems.shape[1], device=stems.device)
        is_earlier_word = texts.is_last[:, None] & (positions < positions[-length:, None])

        def mark_repeats(keys: Tensor) -> Tensor:
            """`keys` are those of the text's last tokens."""
            is_repeat = ((keys[:, -length:, None] == keys[:, None]) & is_earlier_word[..., -keys.shape[1] :]).any(dim=2)
            return is_repeat & sentences.is_word & (stems != 0)

        stem_shares = (statistics.stems.look_up(stems).sum(dim=2) + 1) / statistics.word_count
        rarities = 1 - (-_FUNCTION_WORD_SHARE / stem_shares).exp()
        repeats_bigram = mark_repeats(texts.hash_ngrams(2, len(positions))[1]) & sentences.mark_inner_ngrams(3)
        is_copy = statistics.mark_copies(sentences.ngrams[-1]) & sentences.is_word
        penalties = _REPEATED_STEM_PENALTY * mark_repeats(texts.stems) * rarities
        penalties += _INNER_REPEAT_PENALTY * mark_repeats(stems)
        return (penalties + _REPEATED_BIGRAM_PENALTY * repeats_bigram + _COPY_PENALTY * is_copy).sum(dim=1)

    def _compute_foreign_word_penalties(self, sentences: _Sentences, inputs: Tensor) -> Tensor:
        """For words that belong to other items, such as an actor who isn't in this film."""
        foreignness = self._statistics.item_words.measure_foreignness(sentences.ngrams[0], self._targets.items[inputs])
        excess = (foreignness - _MAX_FREE_FOREIGNNESS).clamp(min=0)
        return _FOREIGN_WORD_PENALTY * (excess * sentences.is_word).sum(dim=1)

    def _score_sentiment(self, sentences: _Sentences, inputs: Tensor, tokens: Tensor) -> Tensor:
        """The n-gram of each order that is least typical of the polarity counts, which catches a final negation."""
        classes = self._targets.polarities[inputs] + 1
        leanings = self._targets.leanings[inputs]
        shares = self._statistics.polarity_shares[classes, None]
        scores = torch.zeros(len(inputs), device=inputs.device)
        for order in range(2, MAX_ORDER + 1):
            counts = sentences.counts[order - 1]
            own_counts = counts.take_along_dim(classes[:, None, None], dim=2)[..., 0]
            log_ratios = ((own_counts + 1) / (counts.sum(dim=2) * shares + 1)).log()
            lowest = (log_ratios * sentences.mark_inner_ngrams(order)).amin(dim=1)
            scores += _POLARITY_RATIO_WEIGHT * lowest.clamp(max=0)
        log_odds = self._discriminator.compute_log_odds(tokens) * leanings
        scores += _DISCRIMINATOR_WEIGHT * log_odds.clamp(max=_MAX_LOG_ODDS)
        return scores * (leanings != 0)

    def _mark_new_keywords(self, history: Tensor, length: int) -> Tensor:
        """Whether the sentence has a keyword that the earlier text lacks."""
        has_new_keyword = history.new_zeros(len(history), dtype=torch.bool)
        for keyword in self._keywords:
            if len(keyword) <= history.shape[1]:
                is_match = (history.unfold(1, len(keyword), 1) == keyword).all(dim=2)
                has_new_keyword |= is_match[:, -length:].any(dim=1) & ~is_match[:, :-length].any(dim=1)
        return has_new_keyword


def _is_abbreviation(piece: str) -> bool:
    """A number or a letter, whose full stop mostly marks an ordinal or an initial: `2 . film`, `b . jordan`."""
    return piece[:1] == " " and (piece[1:].isdigit() or (len(piece) == 2 and piece[1].isalpha()))
