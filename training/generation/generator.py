"""A generator: the model, vocabulary and attributes of a run, and the reviews that they produce."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial

import torch
from torch import Tensor, nn

from derlem_core.counts import format_count
from derlem_core.events import Listener, Note, ignore_event
from training import arrays
from training.catalogue import Item, find_item, format_near_matches
from training.engine.checkpoints import load_weights
from training.engine.devices import Device
from training.errors import TrainingError
from training.exports import Review
from training.generation.config import GeneratorConfig, read_run_config
from training.generation.data.attributes import UNKNOWN, Attributes
from training.generation.decoding.constraints import Control
from training.generation.decoding.discriminator import Discriminator, LinearDiscriminator, fit_linear_weights
from training.generation.decoding.sampling import Stopping
from training.generation.decoding.search import Decoding
from training.generation.decoding.writer import TextWriter, make_random
from training.generation.models.base import Family
from training.generation.models.factory import build_family, load_family
from training.polarity import get_polarity, resolve_rating_max
from training.runs import ATTRIBUTES, CAPITALIZATION, DISCRIMINATOR, Run

MAX_COUNT = 10_000
_MAX_EXEMPT_LETTERS = 2  # shorter words, and suffixes, have no repeat penalty
_MAX_DISCRIMINATOR_REVIEWS = 30_000
# A model that knows few phrases repeats its texts, so each further attempt at distinct ones samples more freely.
_RETRY_TEMPERATURES = (0.7, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.5)


@dataclass(frozen=True)
class GeneratedReview:
    generated: str
    user: str | None
    """None if the model wrote as an unknown user."""
    item: str | None
    item_title: str | None
    rating: float
    rating_max: float | None
    run: str
    synthetic: bool
    """Whether the training reviews were synthetic."""
    machine_generated: bool = True
    headline: str | None = None
    weights: list[tuple[str, list[float]]] | None = None
    """If requested, and if the model has any: each token, with the weight of user, item and rating in it."""


class Generator:
    def __init__(self, run: Run, family: Family, device: Device) -> None:
        self.run = run
        self.family = family
        self.device = device
        self.config: GeneratorConfig = family.config
        self.attributes = family.attributes
        self.model: nn.Module = family.model.to(device.torch_device)
        self.decoding = _build_decoding(self.config, family.vocabulary.pieces, device.torch_device)
        self.control = Control(self.config.alpha, self.config.confidence, self.config.tries)

    @classmethod
    def create(cls, run: Run, train: Sequence[Review], held_out: Sequence[Review]) -> "Generator":
        """An untrained generator, whose tables are written to the run. Of `held_out`, only the items are read."""
        config, device = _select_config_and_device(run)
        attributes = Attributes.build(train, held_out)
        family = build_family(config, attributes, train, run, device.torch_device)
        family.save(run)
        run.write_json(ATTRIBUTES, asdict(attributes))
        return cls(run, family, device)

    @classmethod
    def load_untrained(cls, run: Run, train: Sequence[Review] | None = None) -> "Generator":
        """With the run's tables but not its weights, to resume training."""
        config, device = _select_config_and_device(run)
        with run.report_parse_errors(ATTRIBUTES):
            attributes = Attributes.from_json(run.read_json(ATTRIBUTES))
        return cls(run, load_family(config, attributes, run, train, device.torch_device), device)

    @classmethod
    def load(cls, run: Run) -> "Generator":
        generator = cls.load_untrained(run)
        load_weights(run, generator.model)
        return generator

    def build_discriminator_fit(self, reviews: Sequence[Review]) -> Callable[[], arrays.Array]:
        """A call that fits the weights of a linear discriminator to `reviews`. Another process can make it."""
        rating_max = resolve_rating_max(self.run.info.export.rating_max, (review.rating for review in reviews))
        polar = [review for review in reviews if get_polarity(review.rating, rating_max)][:_MAX_DISCRIMINATOR_REVIEWS]
        texts = self.family.vocabulary.encode(list(map(self.family.get_target, polar))) if polar else []
        polarities = [get_polarity(review.rating, rating_max) for review in polar]
        return partial(fit_linear_weights, texts, polarities, len(self.family.vocabulary))

    @cached_property
    def discriminator(self) -> Discriminator:
        """A run that is not scored yet has no stored one. If it keeps its training reviews, one is fitted to those."""
        if self.family.discriminator:
            return self.family.discriminator
        if self.family.corpus and not (self.run.path / DISCRIMINATOR).is_file():
            weights = self.build_discriminator_fit(self.family.corpus.reviews)()
        else:
            weights = arrays.load_arrays(self.run, DISCRIMINATOR)["weights"]
        return LinearDiscriminator(torch.from_numpy(weights).to(self.device.torch_device))

    @cached_property
    def capitalization(self) -> dict[str, str]:
        return self.run.read_json(CAPITALIZATION) if (self.run.path / CAPITALIZATION).is_file() else {}

    def write_texts(
        self,
        ids: Tensor,
        decoding: Decoding | None = None,
        control: Control | Sequence[Control] | None = None,
        *,
        model: nn.Module | None = None,
        on_event: Listener = ignore_event,
    ) -> list[str]:
        """A text for each row of user, item and rating ids. `control` applies to all rows, or has an entry for each."""
        decoding = decoding or self.decoding
        control = control or self.control
        rows = list(range(len(ids)))
        if isinstance(control, Control) and not (decoding.is_random or self.family.is_random or control.confidence):
            ids, inverse = ids.unique(dim=0, return_inverse=True)  # equal inputs get equal texts
            rows = inverse.tolist()
        writer = self._build_writer(self.family, model or self.model, ids, control, self.config.seed)
        texts = writer.write_texts(decoding, on_event)
        return [texts[row] for row in rows]

    def _build_writer(
        self, family: Family, model: nn.Module, ids: Tensor, control: Control | Sequence[Control], seed: int
    ) -> TextWriter:
        controls = [control] * len(ids) if isinstance(control, Control) else control
        polarities = torch.tensor(self.attributes.get_polarities(self.run.info.export.rating_max))
        rng = torch.Generator(self.device.torch_device).manual_seed(seed)
        return TextWriter(family, model, self.device, ids, controls, polarities, lambda: self.discriminator, rng)

    @torch.no_grad()
    def compute_weights(self, ids: Tensor, text: str, family: Family | None = None) -> list[tuple[str, list[float]]]:
        """Each token of a text written for one row of ids, with the weight of user, item and rating in it."""
        family = family or self.family
        self.model.eval()
        [tokens] = family.vocabulary.encode([text])
        weights = family.compute_attribute_weights(ids, torch.tensor(tokens, device=self.device.torch_device))
        return [(family.vocabulary.decode([token]), row) for token, row in zip(tokens, weights.tolist(), strict=True)]

    def generate(
        self,
        *,
        rating: float,
        user: str | None = None,
        item: str | None = None,
        count: int = 1,
        alpha: float | None = None,
        confidence: float | None = None,
        keywords: Sequence[str] = (),
        avoid: Sequence[str] = (),
        seed: int | None = None,
        weigh: bool = False,
        on_event: Listener = ignore_event,
    ) -> list[GeneratedReview]:
        """`count` distinct readable reviews. `item` is an id or a title, and `user` a pseudonym.

        `alpha` and `confidence` replace the config's. A text has each of `keywords` and none of `avoid`.
        """
        if not 1 <= count <= MAX_COUNT:
            raise TrainingError(f"The count must be from 1 to {MAX_COUNT}, not {count}.")
        export = self.run.info.export
        rating_id = self._resolve_rating(rating, on_event)
        resolved_item, family = self._resolve_item(item, on_event)
        item_id = family.attributes.get_item_id(resolved_item.source, resolved_item.id) if resolved_item else UNKNOWN
        user_id = self.attributes.get_user_id(user)
        if user is not None and user_id == UNKNOWN:
            on_event(Note(f"The run hasn't learned the user {user!r}, so it writes as an unknown user."))
        ids = torch.tensor([[user_id, item_id, rating_id]])
        control = Control(
            self.control.alpha if alpha is None else alpha,
            self.control.confidence if confidence is None else confidence,
            self.control.tries,
            family.normalize_phrases(keywords),
            family.normalize_phrases(avoid),
        )
        texts = self._write_distinct_texts(family, ids, count, control, self.config.seed if seed is None else seed)
        if not texts:
            raise TrainingError("The model can't write a text with those keywords and without those words.")
        if len(texts) < count:
            on_event(Note(f"The model produced only {format_count(len(texts), 'distinct text')}."))
        return [
            GeneratedReview(
                generated=body,
                headline=headline,
                weights=self.compute_weights(ids, text, family) if weigh and family.weights_description else None,
                user=None if user_id == UNKNOWN else user,
                item=resolved_item.id if resolved_item else None,
                item_title=resolved_item.title if resolved_item else None,
                rating=rating,
                rating_max=export.rating_max,
                run=self.run.name,
                synthetic=export.synthetic,
            )
            for text in texts
            for headline, body in [family.to_readable(text, self.capitalization)]
        ]

    def _write_distinct_texts(self, family: Family, ids: Tensor, count: int, control: Control, seed: int) -> list[str]:
        texts: dict[str, None] = {}
        if not self.decoding.is_random and not family.is_random:
            best = self._build_writer(family, self.model, ids, control, seed).write_texts(self.decoding, ignore_event)
            texts |= dict.fromkeys(filter(control.allows, best))
            attempts = []
        else:
            attempts = [self.decoding]
        attempts += [make_random(self.decoding, temperature) for temperature in _RETRY_TEMPERATURES]
        if self.decoding.method == "sentences":  # many candidates would lead to the same best sentences again
            attempts = [
                replace(decoding, candidates=max(1, decoding.candidates // 2**index))
                for index, decoding in enumerate(attempts)
            ]
        writer = self._build_writer(family, self.model, ids.expand(count, -1), control, seed)
        for decoding in attempts:
            if len(texts) < count:
                texts |= dict.fromkeys(filter(control.allows, writer.write_texts(decoding, ignore_event)))
        return list(texts)[:count]

    def _resolve_item(self, text: str | None, on_event: Listener) -> tuple[Item | None, Family]:
        """A new item exists only in the returned family, since concurrent callers share the generator."""
        if text is None:
            return None, self.family
        items = self.attributes.all_items
        if not (item := find_item(items, text, self.run.info.export.language)):
            suggestions = format_near_matches(items, text)
            on_event(Note(f"No item has the id or title {text!r}, so it is taken as a new item's title.{suggestions}"))
            item = Item("", text, text)
            attributes = replace(self.attributes, untrained_items=[*self.attributes.untrained_items, item])
            return item, self.family.with_attributes(attributes)
        if self.attributes.get_item_id(item.source, item.id) > len(self.attributes.items):
            on_event(Note(f"{item.title or item.id} has no training review, so it counts as a new item."))
        return item, self.family

    def _resolve_rating(self, rating: float, on_event: Listener) -> int:
        ratings = self.attributes.ratings
        if not ratings:
            on_event(Note("The training reviews had no ratings, so the rating has no effect."))
            return UNKNOWN
        # An export records only the top of its scale. It starts at 1 unless a review was rated lower.
        lowest = min(1, ratings[0])
        highest = resolve_rating_max(self.run.info.export.rating_max, ratings)
        if not lowest <= rating <= highest:
            raise TrainingError(f"The rating {rating:g} is off this run's scale, {lowest:g} to {highest:g}.")
        rating_id = self.attributes.get_rating_id(rating)
        if ratings[rating_id - 1] != rating:
            on_event(Note(f"The run hasn't learned the rating {rating:g}, so it uses {ratings[rating_id - 1]:g}."))
        return rating_id


def _select_config_and_device(run: Run) -> tuple[GeneratorConfig, Device]:
    config = read_run_config(run)
    device = Device(config.precision)
    return config.resolve_candidates(is_gpu=device.is_cuda), device


def _build_decoding(config: GeneratorConfig, pieces: Sequence[str], device: torch.device) -> Decoding:
    is_word = [piece[:1] == " " and piece[1:].isalpha() and len(piece) - 1 > _MAX_EXEMPT_LETTERS for piece in pieces]
    return Decoding(
        method=config.decoding,
        candidates=config.candidates,
        temperature=config.temperature,
        end_penalty=config.end_penalty,
        block_repeats=config.block_repeats,
        max_tokens=config.max_tokens,
        echo_penalty=config.echo_penalty,
        repeat_costs=config.repeat_penalty * torch.tensor(is_word, device=device) if config.repeat_penalty else None,
        stopping=Stopping.build(pieces, config.stop_temperature, device) if config.stop_temperature else None,
    )
