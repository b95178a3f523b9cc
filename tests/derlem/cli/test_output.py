import json
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from db import review_writer, sources
from db.records import Review
from derlem.cli.output import print_json


def find_controls(text):
    return {character for character in text if unicodedata.category(character) in ("Cc", "Zl", "Zp")}


def test_listed_reviews_hold_no_raw_control_character(conn, derlem):
    text = "çok\x9b31m \x1b[2J iyi\x7f\x85\u2028\u202e"
    review_writer.store_records(
        conn, sources.ensure_source(conn, "s", language="tr"), [Review(item="i\x9d", text=text)]
    )
    output = derlem("reviews", "--source", "s").stdout
    assert find_controls(output) == {"\n"}
    assert "çok\\u009b" in output
    assert json.loads(output)["text"] == text


@settings(max_examples=50)
@given(st.text(st.characters(max_codepoint=0x2100) | st.sampled_from("\\\x9b")))
def test_json_output_round_trips_without_raw_controls(capsys, text):
    print_json({text: text})
    output = capsys.readouterr().out.removesuffix("\n")
    assert (json.loads(output), find_controls(output)) == ({text: text}, set())
