"""Restricts a subword model to known words, since subwords can spell words that don't exist."""

import torch
from torch import Tensor

from training.generation.data.spans import count_keys, expand_spans
from training.generation.data.vocabulary import EOS, SPECIALS
from training.generation.decoding.search import FORBIDDEN, State
from training.ngrams import extend_hash, truncate_hash

# A key is the hash of a word's first tokens, and a token that may follow them. `EOS` stands for the end of the word.
_TOKEN_BITS = 16
_HASH_BITS = 46


def build_trie_keys(tokens: Tensor, is_word_start: Tensor, min_count: int) -> Tensor:
    """The keys of the words that occur at least `min_count` times in `tokens`, which holds texts end to end."""
    starts = is_word_start[tokens].nonzero()[:, 0]
    lengths = torch.diff(starts, append=starts.new_full((1,), len(tokens)))
    hashes = torch.zeros_like(starts)
    words = torch.arange(len(starts), device=tokens.device)
    edges = []
    position = 0
    while len(words := words[lengths[words] > position]):
        next_tokens = tokens[starts[words] + position]
        edges.append((words, _build_keys(hashes[words]) + next_tokens))
        hashes[words] = extend_hash(hashes[words], next_tokens)
        position += 1
    distinct_hashes, counts = count_keys(hashes.clone())
    is_known = counts[torch.searchsorted(distinct_hashes, hashes)] >= min_count
    word_ends = _build_keys(distinct_hashes[counts >= min_count]) + EOS
    return count_keys(torch.cat([word_ends, *(keys[is_known[words]] for words, keys in edges)]))[0]


def _build_keys(hashes: Tensor) -> Tensor:
    keys: Tensor = truncate_hash(hashes, _HASH_BITS) << _TOKEN_BITS
    return keys


class Lexicon:
    """A logit processor that walks a trie of words. Its state is the hash of the current word's tokens."""

    def __init__(self, keys: Tensor, is_word_start: Tensor) -> None:
        self._keys = count_keys(keys)[0]
        self._is_word_start = is_word_start
        may_start = torch.zeros_like(is_word_start)
        may_start[self._keys[self._keys < 2**_TOKEN_BITS]] = True
        may_start[: len(SPECIALS)] = True
        # Row 0 applies inside a word, and row 1 where the word may end.
        self._penalties = FORBIDDEN * ~torch.stack([torch.zeros_like(may_start), may_start])

    def start(self, attributes: Tensor) -> State:
        return (attributes.new_zeros(len(attributes)),)

    def apply(self, logits: Tensor, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        hashes = extend_hash(state[0] * ~self._is_word_start[tokens], tokens)
        keys = _build_keys(hashes)
        end_index, first_child, last_child = (
            torch.searchsorted(self._keys, keys + token) for token in (EOS, EOS + 1, 2**_TOKEN_BITS)
        )
        child_counts = last_child - first_child
        may_end = (first_child > end_index) | (child_counts == 0)
        rows, entries = expand_spans(first_child, child_counts)
        children = self._keys[entries] & (2**_TOKEN_BITS - 1)
        child_logits = logits[rows, children]
        logits -= self._penalties[may_end.long()]
        logits[rows, children] = child_logits
        return logits, (hashes,)
