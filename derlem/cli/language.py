"""The Turkish tools. Each reads lines from stdin, or from files, and writes a result for each line."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import turkish
from derlem.cli.options import JsonFlag
from derlem.cli.output import print_json, print_table
from derlem.cli.text_input import FilesArgument, batch_lines, read_lines
from derlem.terminal import print_note

if TYPE_CHECKING:
    from turkish.tokenizer import Token

app = typer.Typer()
turkish_app = typer.Typer(help="Tokenize, correct, analyse and parse Turkish text.", no_args_is_help=True)
app.add_typer(turkish_app, name="turkish")

TokenizedFlag = Annotated[bool, typer.Option("--tokenized", help="Split at spaces only.")]
ModelsOption = Annotated[Path | None, typer.Option(help="A directory of your own models, from `derlem turkish train`.")]


def _transform_lines(files: list[Path] | None, transform: Callable[[str], str]) -> None:
    for line in read_lines(files):
        print(transform(line), flush=not files)


@turkish_app.command("tokenize")
def tokenize_text(
    files: FilesArgument = None,
    sentences: Annotated[bool, typer.Option("--sentences", help="Write one sentence per line.")] = False,
) -> None:
    """Put a space between tokens."""

    def join_tokens(line: str) -> str:
        groups = turkish.sentences(line) if sentences else [turkish.tokenize(line)]
        return "\n".join(" ".join([token.text for token in group]) for group in groups)

    _transform_lines(files, join_tokens)


@turkish_app.command("deasciify")
def deasciify_text(files: FilesArgument = None) -> None:
    """Restore Turkish letters: cok guzel becomes çok güzel."""
    _transform_lines(files, turkish.deasciify)


@turkish_app.command("vowelize")
def vowelize_text(files: FilesArgument = None) -> None:
    """Restore vowels: slm becomes selam."""
    _transform_lines(files, turkish.vowelize)


@turkish_app.command("correct")
def correct_text(files: FilesArgument = None) -> None:
    """Correct typos, spoken forms, stretched letters, joined clitics and plain letters."""
    _transform_lines(files, turkish.correct)


def _read_sentences(files: list[Path] | None, tokenized: bool) -> "Iterator[list[Token]]":
    from turkish.tokenizer import split_at_spaces

    return filter(None, map(split_at_spaces if tokenized else turkish.tokenize, read_lines(files)))


@turkish_app.command("analyze")
def analyze_words(
    files: FilesArgument = None,
    tokenized: TokenizedFlag = False,
    all_readings: Annotated[bool, typer.Option("--all", help="List every reading too.")] = False,
    models: ModelsOption = None,
) -> None:
    """Write each word's lemma, part of speech and morphemes as CoNLL-U. Reads one sentence per line."""
    from turkish.conllu_text import format_conllu
    from turkish.morphology.analyser import load_analyser

    for tokens in _read_sentences(files, tokenized):
        analyses = load_analyser(models).analyze([token.text for token in tokens])
        print(format_conllu(tokens, analyses, all_readings=all_readings), end="", flush=not files)


@turkish_app.command("parse")
def parse_sentences(files: FilesArgument = None, tokenized: TokenizedFlag = False, models: ModelsOption = None) -> None:
    """Write Universal Dependencies as CoNLL-U. Reads one sentence per line."""
    from turkish.conllu_text import format_conllu
    from turkish.syntax.parser import load_parser

    for batch in batch_lines(_read_sentences(files, tokenized), files, 1000):
        trees = load_parser(models).parse([[token.text for token in tokens] for tokens in batch])
        for tokens, tree in zip(batch, trees, strict=True):
            arcs = [(word.head, word.relation) for word in tree]
            print(format_conllu(tokens, [word.analysis for word in tree], arcs), end="")


@turkish_app.command("entities")
def find_entities(files: FilesArgument = None, tokenized: TokenizedFlag = False, models: ModelsOption = None) -> None:
    """Write each line's entities as a JSON list of start, end and label."""
    for line in read_lines(files):
        print_json([entity._asdict() for entity in turkish.find_entities(line, tokenized=tokenized, models=models)])


class Task(StrEnum):
    lemmas = "lemmas"
    entities = "entities"
    parser = "parser"


@turkish_app.command("train")
def train_model(
    task: Annotated[Task, typer.Argument(help="Which model.")],
    files: Annotated[list[Path], typer.Argument(help="CoNLL-U files, or for entities a token and its tag per line.")],
    out: Annotated[Path, typer.Option(help="The directory to write the model to.")],
    dev: Annotated[Path | None, typer.Option(help="A file to score the model on.")] = None,
    hold_out: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="Score on every Nth sentence of the first file.")
    ] = None,
    epochs: Annotated[int, typer.Option(min=1, help="The parser's number of epochs.")] = 14,
    as_json: JsonFlag = False,
) -> None:
    """Train a model on labelled files. The first file sets the conventions that it follows."""
    from turkish.training import jobs

    scores = jobs.train_model(task.value, files, out, dev=dev, hold_out=hold_out or 0, epochs=epochs, report=print_note)
    print_note(f"Wrote {out / task.value}.model. Use it with --models {out}")
    if scores:
        print_table([{name: round(value, 2) for name, value in scores.items()}], as_json=as_json)
