"""Trains a model from files, saves it in a directory, and evaluates it on held-out sentences."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from turkish.errors import TurkishError
from turkish.morphology.analyser import Analyser, load_analyser
from turkish.training import treebanks

Task = Literal["lemmas", "entities", "parser"]


def _split_held_out[Sentence](sentences: list[Sentence], hold_out: int) -> tuple[list[Sentence], list[Sentence]]:
    """Returns the training sentences, and every `hold_out`-th sentence for evaluation."""
    if not hold_out:
        return sentences, []
    if len(sentences) < 2:
        raise TurkishError(f"hold_out={hold_out} needs at least 2 sentences, but the first file has {len(sentences)}")
    return [sentence for index, sentence in enumerate(sentences) if index % hold_out], sentences[::hold_out]


def train_model(
    task: Task,
    files: Sequence[Path],
    out: Path,
    *,
    dev: Path | None = None,
    hold_out: int = 0,
    epochs: int = 14,
    report: Callable[[str], None] = lambda line: None,
) -> dict[str, float]:
    """Returns the scores on `dev` and on every `hold_out`-th sentence of the first file, which sets the conventions."""
    out.mkdir(parents=True, exist_ok=True)
    analyser = load_analyser(out if (out / "lemmas.model").is_file() and task != "lemmas" else None)
    if task == "entities":
        from turkish.entities.recognizer import EntityRecognizer
        from turkish.training import entities

        sentences, held_out_entities = _split_held_out(treebanks.read_entities(files[0]), hold_out)
        sentences += [sentence for file in files[1:] for sentence in treebanks.read_entities(file)]
        held_out_entities += treebanks.read_entities(dev) if dev else []
        model = _save_model(out, task, entities.train_recognizer(sentences, analyser))
        return (
            entities.evaluate_recognizer(EntityRecognizer(model, analyser), held_out_entities)
            if held_out_entities
            else {}
        )

    main_treebank, held_out = _split_held_out(treebanks.read_treebank(files[0]), hold_out)
    other_treebanks = [treebanks.read_treebank(file) for file in files[1:]]
    held_out += treebanks.read_treebank(dev) if dev else []
    if task == "lemmas":
        from turkish.training import lemmas

        model = _save_model(out, task, lemmas.train_analyser([main_treebank, *other_treebanks]))
        return lemmas.evaluate_analyser(Analyser(model), held_out) if held_out else {}

    from turkish.syntax.parser import Parser
    from turkish.training import parsing

    # Running text doesn't split its copulas as the treebank may, so the parser learns both tokenizations.
    unsplit_treebank, _ = _split_held_out(treebanks.read_treebank(files[0], whole_words=True), hold_out)
    model = _save_model(
        out, task, parsing.train_parser([main_treebank + unsplit_treebank, *other_treebanks], analyser, epochs, report)
    )
    return parsing.evaluate_parser(Parser(model, analyser), held_out) if held_out else {}


def _save_model(out: Path, task: Task, model: bytes) -> bytes:
    temporary_path = out / f".{task}.partial"
    temporary_path.write_bytes(model)
    temporary_path.replace(out / f"{task}.model")
    return model
