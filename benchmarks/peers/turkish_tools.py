"""Runs one Turkish tool over the lines of a JSON file: python turkish_tools.py TOOL FILE.

Prints the results and the elapsed seconds, excluding start-up. Zemberek needs its own interpreter.
"""

import json
import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def load_tool(name: str) -> Callable[[str], Any]:
    library, task = name.split(":")
    if library == "derlem":
        import turkish

        if task == "lemmas":
            return lambda line: [
                analysis.lemma for analysis in turkish.analyze(line, tokenized=True, models=get_model_directory())
            ]
        return getattr(turkish, task)
    if library == "simplemma":
        import simplemma

        return lambda line: [simplemma.lemmatize(word, lang="tr") for word in line.split()]
    if library == "akana":
        import akana

        morphology = akana.Morphology()
        if task == "lemmas":
            return lambda line: [
                next((reading["root"] for reading in morphology.analyze(word)), word) for word in line.split()
            ]
        return akana.deasciify if task == "deasciify" else akana.normalize_informal
    logging.disable()
    if task == "deasciify":
        from zemberek.normalization.deasciifier.deasciifier import Deasciifier

        return lambda line: Deasciifier(line).convert_to_turkish()
    from zemberek import TurkishMorphology, TurkishSentenceNormalizer

    return TurkishSentenceNormalizer(TurkishMorphology.create_with_defaults()).normalize


def get_model_directory() -> Path:
    return Path(sys.argv[2]).parent


if __name__ == "__main__":
    run_tool = load_tool(sys.argv[1])
    lines = json.loads(Path(sys.argv[2]).read_text(encoding="utf-8"))
    run_tool("bu flm cok guzeel geliyo")  # loads the models
    start = time.perf_counter()
    results = list(map(run_tool, lines))
    print(json.dumps({"seconds": time.perf_counter() - start, "results": results}))
