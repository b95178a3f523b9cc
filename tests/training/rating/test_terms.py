import zlib

from hypothesis import given
from hypothesis import strategies as st

from training.rating.terms import TermExtractor


def test_word_ngrams_stay_within_their_text():
    occurrences = TermExtractor(["a b", "", "c a b"]).extract_word_ngrams(3)
    counts = occurrences.count_terms(occurrences.build_vocabulary(min_count=1))
    assert counts.sum(axis=1).tolist() == [3, 0, 6]
    assert (counts[[0]] * counts[[2]]).sum() == 3


@given(st.lists(st.lists(st.sampled_from(["a", "şğ", "😂"]), max_size=5), max_size=4))
def test_term_hashes_are_those_that_stored_runs_use(word_lists):
    def hash_ngram(words):
        value = 0
        for index, word in enumerate(words):
            value = ((value + index) * 0x2545F4914F6CDD1D + zlib.crc32(word.encode())) % 2**64
        return value

    expected = [
        (row, hash_ngram(words[start : start + order]))
        for order in (1, 2, 3)
        for row, words in enumerate(word_lists)
        for start in range(len(words) - order + 1)
    ]
    occurrences = TermExtractor([" ".join(words) for words in word_lists]).extract_word_ngrams(3)
    assert list(zip(occurrences.rows.tolist(), occurrences.hashes.tolist(), strict=True)) == expected
