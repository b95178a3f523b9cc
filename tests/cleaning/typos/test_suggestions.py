"""Suggesting typo-map entries."""

import polars as pl

from cleaning.typos import suggestions


def test_typos_are_suggested_by_frequency_with_an_example(store_records, run_export):
    spellings = {"şahane": 60, "sahane": 9, "görüntü": 60, "goruntu": 4, "kurgu": 5, "hala": 20, "hâlâ": 4}
    store_records([f"bu {word} bir film {index}" for word, count in spellings.items() for index in range(count)])
    suggested = suggestions.suggest_corrections(suggestions.open_export_texts(run_export("v2.0").path))
    assert [suggestion[:3] for suggestion in suggested] == [("sahane", "şahane", 9), ("goruntu", "görüntü", 4)]
    assert suggested[0].example.startswith("bu sahane bir film")


def test_a_suffix_after_an_apostrophe_is_no_typo():
    texts = pl.Series(["ali ' nin filmi sahane"] * 5 + ["ali ' nin filmi şahane"] * 25 + ["arda ' nın filmi"] * 5)
    assert [suggestion.typo for suggestion in suggestions.suggest_corrections(lambda: [texts])] == ["sahane"]
