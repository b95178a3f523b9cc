"""The family of the default model: subwords, with the training reviews available while decoding."""

from collections.abc import Sequence
from functools import cache, partial

import regex
import torch
from torch import Tensor, nn

from training.exports import ManifestSummary, Review
from training.generation.config import PhraseConfig
from training.generation.data.attributes import ITEM, UNKNOWN, Attributes
from training.generation.data.corpus import Corpus, TokenizedTexts
from training.generation.data.examples import TextExamples, shift_right
from training.generation.data.subwords import Subwords
from training.generation.data.vocabulary import EOS
from training.generation.data.word_ngrams import mark_word_starts
from training.generation.decoding.lexicon import Lexicon, build_trie_keys
from training.generation.decoding.phrase_bias import PhraseBias
from training.generation.decoding.rating_bias import RatingBias
from training.generation.decoding.search import LogitProcessor, Stepper
from training.generation.models.base import Family
from training.generation.models.lengths import predict_lengths
from training.generation.models.ngram_index import NgramIndex
from training.generation.models.phrase_lstm import CATEGORIES, LENGTH, TITLE, PhraseLSTM, PhraseStepper
from training.generation.models.unigram_index import UnigramIndex
from training.runs import TRAIN, Run
from turkish.casing import lower

_MAX_TITLE_CHARACTERS = 200
_MAX_PLANNED_SHARE = 0.7  # of `max_tokens`


class _EvidenceExamples(TextExamples):
    evidence: Tensor
    """`NgramIndex.compute_evidence` of each of `tokens`."""

    unigrams: UnigramIndex | None
    is_indexed: bool

    def gather_batch(self, rows: Tensor, width: int) -> dict[str, Tensor]:
        batch = super().gather_batch(rows, width)
        batch["evidence"] = self.evidence[self.locate_tokens(rows, width)[0]]
        if self.unigrams:
            excluded_tokens = batch["targets"] if self.is_indexed else None
            batch["unigram_scores"] = self.unigrams.compute_scores(batch["conditions"], excluded_tokens)
        return batch


class PhraseFamily(Family):
    config: PhraseConfig
    corpus: Corpus
    model: PhraseLSTM
    weights_description = "share of its probability that it owes to"

    def __init__(
        self,
        config: PhraseConfig,
        attributes: Attributes,
        vocabulary: Subwords,
        reviews: Sequence[Review],
        export: ManifestSummary,
        device: torch.device,
    ) -> None:
        super().__init__(attributes, export)
        self.config = config
        self.vocabulary = vocabulary
        self.length_scale = 1.0
        self.corpus = corpus = Corpus(reviews, vocabulary, attributes, export.rating_max, device)
        self.model = PhraseLSTM(config, vocabulary.pieces, attributes.sizes, len(attributes.categories))
        self._device = device
        self._unigrams = UnigramIndex(corpus.texts, len(vocabulary)) if config.unigram_context else None
        self._is_word_start = is_word_start = mark_word_starts(vocabulary.pieces).to(device)
        self._get_trie_keys = cache(lambda min_count: build_trie_keys(corpus.texts.tokens, is_word_start, min_count))
        self._get_phrase_bias = cache(partial(PhraseBias, corpus))

    def save(self, run: Run) -> None:
        self.vocabulary.save(run)
        fields = ("review_id", "source", "user", "item", "rating", "text")
        run.write_json_lines(
            TRAIN, ({name: getattr(review, name) for name in fields} for review in self.corpus.reviews)
        )

    def build_conditions(self, ids: Tensor) -> Tensor:
        texts = self.corpus.texts
        lengths = predict_lengths(texts.lengths.cpu(), texts.ids.cpu(), ids) * self.length_scale
        return self._assemble_conditions(ids, lengths.round().clamp(2, _MAX_PLANNED_SHARE * self.config.max_tokens))

    def get_planned_lengths(self, conditions: Tensor) -> Tensor:
        return conditions[:, LENGTH]

    def build_examples(self, texts: Sequence[str], ids: Tensor, *, is_training: bool = False) -> TextExamples:
        """`is_training` means that the texts are those of the corpus."""
        encoded = self.vocabulary.encode(texts)
        tokenized = TokenizedTexts.build([[*text, EOS] for text in encoded], ids, self._device)
        conditions = self._assemble_conditions(ids, tokenized.lengths.cpu())
        examples = _EvidenceExamples(encoded, conditions, self.config.batch_tokens)
        evidence = self._build_index(ids).compute_evidence(tokenized, leave_one_out=is_training)
        examples.register_buffer("evidence", evidence)
        examples.unigrams = self._unigrams
        examples.is_indexed = is_training
        return examples

    def build_stepper(self, model: nn.Module, ids: Tensor, rng: torch.Generator | None = None) -> Stepper:
        assert isinstance(model, PhraseLSTM)
        return PhraseStepper(model, self._build_index(ids), self._unigrams, self.config.network_temperature)

    def build_processors(self, ids: Tensor, keywords: Sequence[str]) -> list[LogitProcessor]:
        config = self.config
        processors: list[LogitProcessor] = [
            RatingBias(self.corpus, self.attributes.ratings, config.rating_guidance, config.common_penalty)
        ]
        if config.phrase_guidance:
            processors.append(self._get_phrase_bias(config.phrase_guidance))
        # Minimum Bayes risk scores parts of words, so it would favour invented words that share them.
        if min_count := max(config.min_word_count, config.decoding == "mbr"):
            allowed = self.vocabulary.encode([*self._tokenize_titles(ids[:, ITEM].unique().tolist()), *keywords])
            tokens = torch.tensor([token for text in allowed for token in text], dtype=torch.long, device=self._device)
            keys = torch.cat([self._get_trie_keys(min_count), build_trie_keys(tokens, self._is_word_start, 1)])
            processors.append(Lexicon(keys, self._is_word_start))
        return processors

    def compute_attribute_weights(self, ids: Tensor, tokens: Tensor) -> Tensor:
        """The share of each token's probability that is lost when the user, the item or the rating is hidden."""
        ids = ids * torch.cat([torch.ones(1, 3), 1 - torch.eye(3)]).long()
        stepper = PhraseStepper(self.model, self._build_index(ids), self._unigrams, temperature=1)
        state = stepper.start(self._assemble_conditions(ids, torch.full((4,), len(tokens))).to(tokens.device))
        rows = []
        for previous, token in zip(shift_right(tokens), tokens, strict=True):
            logits, state = stepper.step(previous.expand(4), state)
            rows.append(logits[:, token])
        log_probabilities = torch.stack(rows)
        return 1 - (log_probabilities[:, 1:] - log_probabilities[:, :1]).clamp(max=0).exp()

    def _tokenize_titles(self, item_ids: Sequence[int]) -> list[str]:
        """Approximately as an export's text is tokenized. The exact steps would need Polars."""
        items = self.attributes.all_items
        fold = lower if self._export.language == "tr" else str.lower
        titles = (fold(items[item_id - 1].title or "") if item_id != UNKNOWN else "" for item_id in item_ids)
        return [" ".join(regex.findall(r"\w+(?:-\w+)*|\S", title))[:_MAX_TITLE_CHARACTERS] for title in titles]

    def _assemble_conditions(self, ids: Tensor, lengths: Tensor) -> Tensor:
        item_ids, inverse = ids[:, ITEM].unique(return_inverse=True)
        item_rows = torch.zeros(len(item_ids), TITLE.stop, dtype=torch.long)
        titles = self.vocabulary.encode(self._tokenize_titles(item_ids.tolist()))
        for row, item_id, title in zip(item_rows.numpy(), item_ids.tolist(), titles, strict=True):
            for columns, values in ((row[CATEGORIES], self.attributes.get_category_ids(item_id)), (row[TITLE], title)):
                columns[: len(values)] = values[: len(columns)]
        conditions = item_rows[inverse]
        conditions[:, :LENGTH] = ids
        conditions[:, LENGTH] = lengths
        return conditions

    def _build_index(self, ids: Tensor) -> NgramIndex:
        """Only for the attributes in `ids`. A title counts as a text of its item, so a new item has one too."""
        corpus = self.corpus.texts
        is_needed = [torch.isin(corpus.ids[:, column], ids[:, column].to(self._device)) for column in range(3)]
        texts = TokenizedTexts(corpus.tokens, corpus.lengths, corpus.ids * torch.stack(is_needed, dim=1))
        item_ids = ids[:, ITEM].unique()
        title_ids = torch.zeros(len(item_ids), 3, dtype=torch.long)
        title_ids[:, ITEM] = item_ids
        titles = self.vocabulary.encode(self._tokenize_titles(item_ids.tolist()))
        needed_texts = texts.select(texts.ids.any(dim=1).nonzero()[:, 0])
        return NgramIndex(needed_texts + TokenizedTexts.build(titles, title_ids, self._device))
