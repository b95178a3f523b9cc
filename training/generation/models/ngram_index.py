"""Counts which token followed which context in one user's, one item's or one rating's training reviews.

A small corpus can't teach a network a film's cast or a user's sign-off, but one occurrence puts them here.
"""

import torch
from torch import Tensor
from torch.nn import functional

from training.generation.data.attributes import ITEM, RATING, UNKNOWN, USER
from training.generation.data.corpus import TokenizedTexts
from training.generation.data.spans import count_keys, expand_spans, group_keys
from training.generation.data.vocabulary import BOS
from training.ngrams import extend_hash, truncate_hash

# Each source is an attribute, and how many of the preceding tokens must match.
SOURCES = ((USER, 1), (USER, 2), (USER, 4), (ITEM, 1), (ITEM, 2), (ITEM, 4), (RATING, 2), (RATING, 4))
CONTEXT_LENGTH = max(order for _, order in SOURCES)

# A key is the source's index, a hash of the attribute and the context, and the token that followed.
_HASH_BITS = 43
_TOKEN_BITS = 16
_TOKEN_LIMIT = 2**_TOKEN_BITS


def _hash_contexts(ids: Tensor, contexts: Tensor) -> Tensor:
    """For each row and source, the key of token 0. `contexts` has the preceding tokens, the latest first."""
    hashes = [extend_hash(ids * 0, ids)]
    for distance in range(CONTEXT_LENGTH):
        hashes.append(extend_hash(hashes[-1], contexts[:, distance, None]))
    by_source = torch.stack([hashes[order][:, column] for column, order in SOURCES], dim=1)
    source_indices = torch.arange(len(SOURCES), device=ids.device)
    keys: Tensor = (truncate_hash(by_source, _HASH_BITS) | source_indices << _HASH_BITS) << _TOKEN_BITS
    return keys


def _hash_text_contexts(texts: TokenizedTexts) -> Tensor:
    """The same for every token, with the shape (sources, tokens). Chunks bound the temporary tensors."""
    positions = torch.arange(len(texts.tokens), device=texts.tokens.device) - texts.starts[texts.owners]
    distances = range(1, CONTEXT_LENGTH + 1)
    contexts = torch.stack([texts.tokens.roll(back).masked_fill(positions < back, BOS) for back in distances], dim=1)
    chunk_size = 2**14 if contexts.is_cpu else 2**22
    chunks = zip(torch.split(texts.owners, chunk_size), torch.split(contexts, chunk_size), strict=True)
    return torch.cat([_hash_contexts(texts.ids[owners], chunk).T for owners, chunk in chunks], dim=1)


def _compute_support(totals: Tensor, distinct_counts: Tensor) -> Tensor:
    """How reliable a source is: how often it has the context, and with how many distinct next tokens."""
    return torch.stack([totals, distinct_counts], dim=-1).float().log1p()


class NgramIndex:
    def __init__(self, texts: TokenizedTexts) -> None:
        counted = [
            count_keys((contexts + texts.tokens)[texts.ids[texts.owners, column] != UNKNOWN])
            for contexts, (column, _) in zip(_hash_text_contexts(texts), SOURCES, strict=True)
        ]
        self._keys = torch.cat([keys for keys, _ in counted])
        # Entry i is the number of occurrences of the keys before the i-th.
        self._cumulative_counts = functional.pad(torch.cat([counts for _, counts in counted]).cumsum(0), (1, 0))

    def _find_spans(self, keys: Tensor, width: int) -> tuple[Tensor, Tensor, Tensor]:
        """The start and the length of the entries from each key up to `key + width`, and their total count."""
        starts, ends = torch.searchsorted(self._keys, keys), torch.searchsorted(self._keys, keys + width)
        return starts, ends - starts, self._cumulative_counts[ends] - self._cumulative_counts[starts]

    def compute_evidence(self, texts: TokenizedTexts, *, leave_one_out: bool) -> Tensor:
        """For each token and source: the token's probability, then the two values of the support.

        Texts that are in the index need `leave_one_out`, or a model would learn to trust the counts blindly.
        """
        evidence = torch.empty(len(texts.tokens), len(SOURCES), 3, dtype=torch.float16, device=texts.tokens.device)
        text_hashes = extend_hash(texts.owners * 0, texts.owners) << _TOKEN_BITS
        for source, contexts in enumerate(_hash_text_contexts(texts)):
            # Searching in ascending order stays in the processor's cache, and is several times faster.
            keys, key_indices, _ = group_keys(contexts + texts.tokens)
            _, distinct_counts, totals = (
                part[key_indices] for part in self._find_spans(keys & -_TOKEN_LIMIT, _TOKEN_LIMIT)
            )
            counts = self._find_spans(keys, 1)[2][key_indices]
            if leave_one_out:
                is_indexed = texts.ids[texts.owners, SOURCES[source][0]] != UNKNOWN
                own_keys, own_indices, own_counts = group_keys((contexts ^ text_hashes) + texts.tokens)
                own_contexts = own_keys >> _TOKEN_BITS
                context_groups = own_contexts.unique_consecutive(return_inverse=True)[1][own_indices]
                own_totals = torch.bincount(context_groups)
                own_counts = own_counts[own_indices]
                exclusive_counts = torch.bincount(context_groups, (counts == own_counts) / own_counts).round().long()
                # Among millions of tokens, two texts' hashes can collide. A negative count would make the loss NaN.
                counts = (counts - own_counts).clamp(min=0) * is_indexed
                totals = (totals - own_totals[context_groups]).clamp(min=0) * is_indexed
                distinct_counts = (distinct_counts - exclusive_counts[context_groups]).clamp(min=0) * is_indexed
            evidence[:, source, 0] = counts / totals.clamp(min=1)
            evidence[:, source, 1:] = _compute_support(totals, distinct_counts)
        return evidence

    def look_up(self, ids: Tensor, contexts: Tensor) -> tuple[tuple[Tensor, Tensor, Tensor], Tensor]:
        """The spans of each row's next tokens in each source, and their support."""
        spans = self._find_spans(_hash_contexts(ids, contexts), _TOKEN_LIMIT)
        return spans, _compute_support(spans[2], spans[1])

    def add_distributions(self, probabilities: Tensor, spans: tuple[Tensor, Tensor, Tensor], weights: Tensor) -> None:
        """Adds each source's distribution, times its weight, to each row of `probabilities`."""
        starts, lengths, totals = (part.flatten() for part in spans)
        span_indices, entries = expand_spans(starts, lengths)
        counts = self._cumulative_counts[entries + 1] - self._cumulative_counts[entries]
        cells = span_indices // len(SOURCES) * probabilities.shape[1] + (self._keys[entries] & (_TOKEN_LIMIT - 1))
        probabilities.view(-1).index_add_(0, cells, (weights.flatten() / totals.clamp(min=1))[span_indices] * counts)
