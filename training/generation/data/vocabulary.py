"""The word-level vocabulary. An export's text is already tokens joined by spaces."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Protocol

from training.errors import TrainingError
from training.runs import Run

_FILE = "vocabulary.json"
SPECIALS = ("<pad>", "<unk>", "<bos>", "<eos>")
PAD, UNK, BOS, EOS = range(len(SPECIALS))


class Tokenizer(Protocol):
    @property
    def pieces(self) -> list[str]:
        """Each token's text, after a space if it starts a word."""

    def __len__(self) -> int: ...

    def save(self, run: Run) -> None: ...

    def encode(self, texts: Sequence[str]) -> list[list[int]]: ...

    def decode(self, ids: Iterable[int]) -> str: ...


def is_sentence_end(piece: str) -> bool:
    return bool(piece.strip()) and not piece.strip(" .!?")


class Vocabulary:
    def __init__(self, tokens: Sequence[str]) -> None:
        """`tokens` is in id order, and starts with the special ones."""
        self.tokens = list(tokens)
        # A review that spells out `<eos>` has an unknown word there, not an end.
        self._ids = {token: index for index, token in enumerate(tokens) if token not in SPECIALS}

    @classmethod
    def build(cls, texts: Iterable[str], min_frequency: int, max_words: int) -> "Vocabulary":
        """The commonest words first. A `max_words` of 0 is no limit."""
        counts = Counter(word for text in texts for word in text.split() if word not in SPECIALS)
        words = [word for word, count in counts.most_common(max_words or None) if count >= min_frequency]
        if not words:
            raise TrainingError(
                f"No word occurs {min_frequency} times in the training reviews. "
                "Collect more, or --set min_word_frequency=1."
            )
        return cls([*SPECIALS, *words])

    @classmethod
    def load(cls, run: Run) -> "Vocabulary":
        return cls(run.read_json(_FILE))

    def save(self, run: Run) -> None:
        run.write_json(_FILE, self.tokens)

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [[self._ids.get(word, UNK) for word in text.split()] for text in texts]

    @property
    def pieces(self) -> list[str]:
        return [f" {token}" for token in self.tokens]

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(map(self.tokens.__getitem__, ids))
