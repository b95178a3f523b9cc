"""Writes analysed or parsed sentences as CoNLL-U."""

import itertools
from collections.abc import Sequence

from turkish.morphology.options import Analysis
from turkish.morphology.readings import readings
from turkish.tokenizer import Token


def format_conllu(
    tokens: Sequence[Token],
    analyses: Sequence[Analysis],
    arcs: Sequence[tuple[int, str]] = (),
    *,
    all_readings: bool = False,
) -> str:
    """Formats one sentence and the empty line that ends it. The MISC column holds the morphemes."""
    has_space_after = [token.end != following.start for token, following in itertools.pairwise(tokens)] + [True]
    text = "".join(token.text + " " * has_space_after[index] for index, token in enumerate(tokens))
    lines = [f"# text = {text.rstrip()}"]
    for index, (word, lemma, upos, features, reading) in enumerate(analyses):
        head, relation = arcs[index] if arcs else ("_", "_")
        attributes = {}
        if upos != "PUNCT":
            attributes["Morphemes"] = reading.segments
            if reading.guessed:
                attributes["Guessed"] = "Yes"
            if all_readings:
                attributes["Readings"] = ",".join(map(str, readings(word)))
        if not has_space_after[index]:
            attributes["SpaceAfter"] = "No"
        misc = "|".join(f"{name}={value.replace('|', '¦')}" for name, value in attributes.items() if value)
        columns = (index + 1, word, lemma, upos, "_", features or "_", head, relation, "_", misc or "_")
        lines.append("\t".join(map(str, columns)))
    return "\n".join(lines) + "\n\n"
