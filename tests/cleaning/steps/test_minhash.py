"""MinHash signatures and the search for near-duplicates."""

import random

import polars as pl
import pytest

from cleaning.steps import minhash


def test_signatures_ignore_case_diacritics_and_punctuation():
    signatures = minhash.compute_signatures(pl.Series(["ÇĞİÖŞÜ ı, hâlâ îû!", "cgiosu i hala iu"]))
    assert signatures[0].to_list() == signatures[1].to_list()


@pytest.mark.parametrize("seed", range(5))
def test_exactly_the_later_copies_within_a_group_are_found_across_shards(seed):
    rng = random.Random(seed)
    distinct_texts = ["".join(rng.choices("abcdefghijklmnop", k=80)) for _ in range(30)]
    texts = pl.Series(rng.choices(distinct_texts, k=100))
    groups = pl.Series(rng.choices(range(3), k=100), dtype=pl.UInt32)
    index = pl.DataFrame({"text": texts, "group": groups}).with_row_index("row_index")
    index = index.sample(80, shuffle=True, seed=seed)
    shards = [minhash.compute_signatures(texts[start : start + 30]) for start in range(0, 100, 30)]
    expected = index.filter(~pl.struct("text", "group").is_first_distinct())["row_index"]
    assert minhash.find_near_duplicates(index, 0.8, shards).to_list() == expected.to_list()
