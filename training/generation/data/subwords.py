"""A vocabulary of byte-level subwords, in which no word is unknown."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from training.generation.data.vocabulary import SPECIALS
from training.runs import Run

_FILE = "tokenizer.json"


class Subwords:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        tokenizer.encode_special_tokens = True  # a review that spells out `<eos>` doesn't end there

    @classmethod
    def build(cls, texts: Iterable[str], size: int) -> "Subwords":
        """A small corpus gets fewer, since a subword must occur five times."""
        tokenizer = Tokenizer(models.BPE())
        bytewise = pre_tokenizers.ByteLevel(add_prefix_space=True, use_regex=False)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), bytewise])
        tokenizer.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=5,
            special_tokens=list(SPECIALS),
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        tokenizer.train_from_iterator(texts, trainer)
        return cls(tokenizer)

    @classmethod
    def load(cls, run: Run) -> "Subwords":
        with run.report_parse_errors(_FILE) as file:
            return cls(Tokenizer.from_buffer(file.read_bytes()))

    def save(self, run: Run) -> None:
        run.write_file(_FILE, self._tokenizer.to_str())

    def __len__(self) -> int:
        return int(self._tokenizer.get_vocab_size())

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        batches = (self._tokenizer.encode_batch_fast(list(texts[n : n + 4096])) for n in range(0, len(texts), 4096))
        return [encoding.ids for batch in batches for encoding in batch]

    @cached_property
    def pieces(self) -> list[str]:
        pieces: list[str] = self._tokenizer.decode_batch([[number] for number in range(len(self))])
        return pieces

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(self._tokenizer.decode(list(ids)).replace("\ufffd", "").split())
