import json
import subprocess
import sys

import conllu
import pytest

from turkish import find_entities, parse
from turkish.errors import TurkishError
from turkish.training import jobs


def run_command(*arguments, text="", check=True):
    command = [sys.executable, "-P", "-m", "derlem", "turkish", *map(str, arguments)]
    data = text if isinstance(text, bytes) else text.encode()
    result = subprocess.run(command, input=data, capture_output=True, check=check)
    return (result.stdout if check else result.stderr).decode()


@pytest.mark.slow
def test_the_commands_process_input_line_by_line():
    assert run_command("deasciify", text="\ufeffcok guzel\r\n\r\nson") == "çok güzel\n\nson\n"
    assert run_command("tokenize", "--sentences", text="Geldi. Gitti!") == "Geldi .\nGitti !\n"
    assert list(map(json.loads, run_command("entities", text="\nBugün Ankara'ya gitti.").splitlines())) == [
        [],
        [{"start": 6, "end": 15, "label": "LOCATION"}],
    ]
    [sentence] = conllu.parse(run_command("analyze", "--all", text="Kalem|im kalem."))
    assert "kale/Noun+m/P1sg" in sentence[-2]["misc"]["Readings"]
    [sentence] = conllu.parse(run_command("parse", "--tokenized", text="Film güzel di."))
    assert [word["form"] for word in sentence] == ["Film", "güzel", "di."]
    assert "is not UTF-8 text" in run_command("correct", text="çok".encode("cp1254"), check=False)


def test_models_are_trained_from_a_users_files(tmp_path):
    rows = "1\tKedi\tkedi\tNOUN\t_\t_\t2\tözne\t_\t_\n2\tgelir\tgelir\tNOUN\t_\t_\t0\troot\t_\t_\n\n"
    (tmp_path / "a.conllu").write_text(rows * 30, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "a.conll").write_text("Tekir B-KEDİ\ngeldi O\n\n" * 30, encoding="utf-8")
    assert jobs.train_model("lemmas", [tmp_path / "a.conllu"], tmp_path, hold_out=5)["lemmas"] == 100
    assert jobs.train_model("parser", [tmp_path / "a.conllu"], tmp_path, hold_out=5, epochs=20) == {
        "uas": 100,
        "las": 100,
    }
    run_command("train", "entities", tmp_path / "a.conll", "--out", tmp_path)
    assert find_entities("Tekir geldi", models=tmp_path) == [(0, 5, "KEDİ")]
    assert parse("Kedi gelir", models=tmp_path)[0][0].relation == "özne"
    for task, name, cause in (("entities", "a.conllu", "line 1: expected a token"), ("parser", "a.conll", "a.conll")):
        with pytest.raises(TurkishError, match=cause):
            jobs.train_model(task, [tmp_path / name], tmp_path)
