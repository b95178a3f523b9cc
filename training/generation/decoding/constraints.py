"""What a user can require of a text, and the processor that enforces keywords and avoided words."""

import re
from dataclasses import dataclass

import torch
from torch import Tensor

from training.errors import TrainingError
from training.generation.data.vocabulary import EOS, PAD, UNK, Tokenizer, is_sentence_end
from training.generation.decoding.search import FORBIDDEN, State

# Added to the logit of a keyword that the text still lacks: at the start, and again for each token decoded.
_INITIAL_BOOST = 2.0
_BOOST_PER_TOKEN = 0.25
_COMPLETION_BOOST = 100
_MIN_SENTENCE_WORDS = 4  # in a sentence that has a keyword
_OPEN_SENTENCE_END_PENALTY = 8.0  # finite, since some corpora have no full stops


@dataclass(frozen=True)
class Control:
    alpha: float = 0
    confidence: float = 0
    tries: int = 1
    keywords: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not (0 <= self.alpha < 1 and 0 <= self.confidence < 1):
            raise TrainingError(f"alpha={self.alpha} and confidence={self.confidence} must be at least 0 and below 1.")
        if conflicts := [word for word in self.avoid if any(_contains(keyword, word) for keyword in self.keywords)]:
            raise TrainingError(f"{conflicts[0].strip()!r} is both a keyword and a word to avoid.")

    def allows(self, text: str) -> bool:
        has_keywords = all(_contains(text, word) for word in self.keywords)
        return has_keywords and not any(_contains(text, word) for word in self.avoid)


def _contains(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word.strip().casefold())}(?!\w)", text.casefold()))


class WordConstraints:
    """Boosts each keyword until it is used, and forbids the avoided words.

    The text can't end before its keywords are used, and a sentence with a keyword can't end as a fragment.
    """

    def __init__(self, vocabulary: Tokenizer, control: Control, device: torch.device) -> None:
        keywords = vocabulary.encode(control.keywords) if control.keywords else []
        for word, tokens in zip(control.keywords, keywords, strict=True):
            if UNK in tokens:
                raise TrainingError(f"The keyword {word!r} isn't among this run's words.")
        forms = sorted({form for word in control.avoid for form in (word, word.title(), word.lower(), word.upper())})
        avoided = [tokens for tokens in (vocabulary.encode(forms) if forms else ()) if UNK not in tokens]
        self._keywords = [(tokens, torch.tensor(tokens, device=device)) for tokens in keywords]
        self._avoided = [(tokens[-1], torch.tensor(tokens[:-1], dtype=torch.long, device=device)) for tokens in avoided]
        self._window = max(map(len, keywords + avoided), default=1)
        pieces = vocabulary.pieces
        self._continues_word = torch.tensor([piece[:1].isalnum() for piece in pieces], device=device)
        self._starts_word = torch.tensor([piece[:1] == " " and piece[1:2].isalnum() for piece in pieces], device=device)
        self._ends_sentence = torch.tensor(list(map(is_sentence_end, pieces)), device=device)

    def start(self, attributes: Tensor) -> State:
        is_used = attributes.new_zeros(len(attributes), len(self._keywords), dtype=torch.bool)
        recent = attributes.new_full((len(attributes), self._window), PAD)
        zeros = attributes.new_zeros(len(attributes))
        return is_used, recent, zeros, zeros, zeros.bool()

    def apply(self, logits: Tensor, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        is_used, recent, length, sentence_words, sentence_has_keyword = state
        is_used = is_used.clone()
        recent = torch.cat([recent[:, 1:], tokens[:, None]], dim=1)
        sentence_continues = ~self._ends_sentence[tokens]
        sentence_words = (sentence_words + self._starts_word[tokens]) * sentence_continues
        sentence_has_keyword = sentence_has_keyword & sentence_continues

        def ends_with(suffix: Tensor) -> Tensor:
            return (recent[:, self._window - len(suffix) :] == suffix).all(dim=1)

        for index, (keyword, keyword_tensor) in enumerate(self._keywords):
            is_completed = ends_with(keyword_tensor) & ~is_used[:, index]
            logits -= FORBIDDEN * (is_completed[:, None] & self._continues_word)
            is_used[:, index] |= is_completed
            sentence_has_keyword = sentence_has_keyword | (is_completed & sentence_continues)
            is_missing = ~is_used[:, index]
            logits[:, keyword[0]] += (_INITIAL_BOOST + _BOOST_PER_TOKEN * length) * is_missing
            for position in range(1, len(keyword)):
                logits[:, keyword[position]] += _COMPLETION_BOOST * (ends_with(keyword_tensor[:position]) & is_missing)
        for last_token, prefix in self._avoided:
            logits[:, last_token] -= FORBIDDEN * ends_with(prefix)
        is_fragment = sentence_has_keyword & (sentence_words < _MIN_SENTENCE_WORDS)
        logits -= FORBIDDEN * (is_fragment[:, None] & self._ends_sentence)
        logits[:, EOS] -= FORBIDDEN * (is_fragment | ~is_used.all(dim=1))
        logits[:, EOS] -= _OPEN_SENTENCE_END_PENALTY * sentence_has_keyword
        return logits, (is_used, recent, length + 1, sentence_words, sentence_has_keyword)
