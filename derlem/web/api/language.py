"""The Turkish tools."""

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

import turkish
from turkish.morphology.options import Analysis

router = APIRouter(tags=["turkish"])
MAX_TEXT_LENGTH = 50_000
Tool = Literal["correct", "deasciify", "vowelize", "tokenize", "analyze", "entities", "parse"]


class TextBody(BaseModel):
    model_config = ConfigDict(extra="forbid")
    text: str = Field(max_length=MAX_TEXT_LENGTH)
    tokenized: bool = Field(
        default=False, description="For analyze, entities and parse: one sentence, split at spaces."
    )


def _describe_word(analysis: Analysis) -> dict[str, Any]:
    word, lemma, upos, features, reading = analysis
    return {
        "word": word,
        "lemma": lemma,
        "upos": upos,
        "features": features,
        "morphemes": reading.segments,
        "guessed": reading.guessed,
        "readings": list(map(str, turkish.readings(word))),
    }


@router.post("/turkish/{tool}")
def run_turkish_tool(tool: Tool, body: TextBody) -> dict[str, Any]:
    """`text` from the three that rewrite; `words` from analyze; `entities`; and `sentences` from tokenize and parse."""
    text = body.text
    tokenized = body.tokenized
    match tool:
        case "tokenize":
            return {"sentences": [[token._asdict() for token in sentence] for sentence in turkish.sentences(text)]}
        case "analyze":
            return {"words": list(map(_describe_word, turkish.analyze(text, tokenized=tokenized)))}
        case "entities":
            entities = turkish.find_entities(text, tokenized=tokenized)
            return {"entities": [entity._asdict() | {"text": text[entity.start : entity.end]} for entity in entities]}
        case "parse":
            trees = turkish.parse(text, tokenized=tokenized)
            return {
                "sentences": [
                    [_describe_word(word.analysis) | {"head": word.head, "relation": word.relation} for word in tree]
                    for tree in trees
                ]
            }
    return {"text": getattr(turkish, tool)(text)}
