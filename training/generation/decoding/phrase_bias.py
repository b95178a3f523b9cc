"""Biases decoding towards word sequences that training reviews of the same leaning have.

A small network often truncates a phrase. With this bias, far fewer sampled sentences have to be discarded.
"""

import torch
from torch import Tensor

from training.generation.data.attributes import RATING
from training.generation.data.corpus import Corpus
from training.generation.data.spans import count_keys, expand_spans
from training.generation.data.vocabulary import BOS
from training.generation.data.word_ngrams import Words
from training.generation.decoding.search import State
from training.ngrams import extend_hash, truncate_hash

# A key is the hash of a leaning and of the last two or three words, the latest possibly unfinished, and the next token.
_CONTEXT_WORDS = (2, 3)
_TOKEN_BITS = 16
_HASH_BITS = 46
_WINDOW_TOKENS = 14  # three words with more tokens than this match nothing
_SINGLE_OCCURRENCE_SHARE = 0.75  # of the bias; a higher share replays more sentences of single reviews


def _hash_contexts(words: Words, length: int, leanings: Tensor) -> Tensor:
    """The keys of token 0 after each of the last `length` tokens, with the shape (rows, length, context sizes)."""
    ngrams = words.hash_ngrams(max(_CONTEXT_WORDS), length)
    hashes = torch.stack([ngrams[size - 1] for size in _CONTEXT_WORDS], dim=2)
    keys: Tensor = truncate_hash(extend_hash(hashes, leanings[..., None]), _HASH_BITS) << _TOKEN_BITS
    return keys


class PhraseBias:
    """A logit processor. It adds `strength` to a token's logit for each context size after which a review has it."""

    def __init__(self, corpus: Corpus, strength: float) -> None:
        texts = corpus.texts
        self._hasher = corpus.word_hasher
        self._leanings = corpus.leanings
        leanings = corpus.leanings[texts.ids[texts.owners, RATING]]
        contexts = _hash_contexts(self._hasher.hash_words(texts.tokens[None]), len(texts.tokens), leanings[None])[0]
        keys = (contexts[:-1] + texts.tokens[1:, None])[~self._hasher.mark_boundaries(texts.tokens[:-1])]
        self._keys, counts = count_keys(keys.flatten())
        self._biases = strength * torch.where(counts > 1, 1, _SINGLE_OCCURRENCE_SHARE)

    def start(self, attributes: Tensor) -> State:
        return self._leanings[attributes[:, RATING], None], attributes.new_full((len(attributes), _WINDOW_TOKENS), BOS)

    def apply(self, logits: Tensor, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        leanings, window = state
        window = torch.cat([window[:, 1:], tokens[:, None]], dim=1)
        keys = _hash_contexts(self._hasher.hash_words(window), 1, leanings).flatten()
        starts = torch.searchsorted(self._keys, keys)
        spans, entries = expand_spans(starts, torch.searchsorted(self._keys, keys + 2**_TOKEN_BITS) - starts)
        cells = spans // len(_CONTEXT_WORDS) * logits.shape[1] + (self._keys[entries] & (2**_TOKEN_BITS - 1))
        logits.view(-1).index_add_(0, cells, self._biases[entries])
        return logits, (leanings, window)
