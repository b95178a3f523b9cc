"""The text steps. These cases pin what each version produces; cases.tsv is model-labelled."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cleaning import recipe
from cleaning.text import clean

CASES = [line.split("\t") for line in Path(__file__).with_name("cases.tsv").read_text().split("\n")[1:] if line]


V20_RECIPE = recipe.load("v2.0").resolve("tr")


FRAGMENTS = st.sampled_from(
    [
        *"aIİı <>/&;#@.:-'’()*3d\n\0\1\u0307\u200d😂\ud800",
        "<br>",
        "&lt;",
        "&gt",
        "&#64",
        "[b]",
        "[/b]",
        "spoiler:",
        "www.",
    ]
)


def clean_text(text, language="tr", version="v2.0", *overrides):
    return clean([text], recipe.load(version, overrides).resolve(language), language)[0]


@pytest.mark.parametrize(("kind", "language", "text", "expected"), CASES, ids=[case[0] for case in CASES])
def test_forms_found_in_real_reviews(kind, language, text, expected):
    assert clean_text(re.sub(r"\\u(\w{4})", lambda match: chr(int(match[1], 16)), text), language) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("tr", "GELDİM IŞIK IMDB", "geldim ışık imdb"),
        ("tr", "İ\u0307YI\u0307\u0307 ı\u0307yi\u0307", "iyi iyi"),
        ("tr", "TARIK'IN CAN'IN", "tarık ' ın can ' ın"),
        ("tr", "Hector’un Hector’ un", "hector ' un hector ' un"),
        ("tr", "7.5, 6,8 ve 14:00'te", "7.5 , 6,8 ve 14:00 ' te"),
        ("tr", "bilim-kurgu D@bbe <3 :) :D ;-)", "bilim-kurgu d@bbe <3 :) :d ;-)"),
        ("tr", "puanım *** !!!", "puanım *** !"),
        ("tr", "not:dün puan:(8/10) <30", "not : dün puan : ( 8 / 10 ) < 30"),
        ("en", "I don't", "i don ' t"),
        ("en", "<a good film> un<b>real</b><p>End", "< a good film > unreal end"),
        ("en", "<script>alert(1)</script>ok<!-- no -->", "ok"),
        ("en", "see https://a.example/x?y=1, www.b.example or imdb.com/t/1.", "see <url> , <url> or <url> ."),
        ("en", "ask @some_one, not f#@king me", "ask <handle> , not f # @ king me"),
        ("en", "[h1]Pros[/h1][list][*]Fast[*]un[B]real[/B][/list]", "pros fast unreal"),
        ("en", "[url=https://a.example/me]mine[/url] [img]https://a.example/1.png[/img]ok", "mine ok"),
        ("tr", '[quote="ali"]iyi[/quote][spoiler]ölüyor[/spoiler]', "iyi ölüyor"),
        ("en", "[i]t was [spoiler] good [1]", "[ i ] t was [ spoiler ] good [ 1 ]"),
        ("en", "a &gt b &lt3 &quotHi&quot it&#39s R&amp D", 'a > b <3 " hi " it \' s r & d'),
        ("tr", "&gtg&uumlzel&nbspfilm &gt", "> güzel film >"),
        (
            "en",
            "rdr&gta this&not guitar&amplifier &notes; &gtrless;",
            "rdr & gta this & not guitar & amplifier & notes ; ≷",
        ),
        ("tr", "ad&#64example.com", "<email>"),
        ("tr", "ara: +90 (532) 000 00 00", "ara : <phone>"),
        ("tr", "ad&#64;example.com ad\u200b@example.com", "<email> <email>"),
    ],
)
def test_v20_output(language, text, expected):
    assert clean_text(text, language) == expected


@pytest.mark.parametrize(
    ("language", "text", "step", "expected"),
    [
        ("tr", "Cok cok GUZEL degil, herkez birşey", "typos", "çok çok güzel değil , herkes bir şey"),
        ("tr", "oldu ask cok-cok", "typos", "oldu ask cok-cok"),
        ("en", "I definately recieved it", "typos", "i definitely received it"),
        ("tr", "ýþýk deðil", "mojibake", "ışık değil"),
        ("tr", "Ã§ok gÃ¼zel cafÃ©", "mojibake", "çok güzel café"),
        ("tr", "güldüm ğŸ˜‚ğŸ˜‚ çok iyi", "mojibake", "güldüm çok iyi"),
        ("tr", "şahaneğŸ˜ ğŸ‘\ufffd â¤ï¸ dağ", "mojibake", "şahane dağ"),
        ("tr", "“hâlâ…” “dağ”", "mojibake", '" hâlâ . " " dağ "'),
        ("tr", "Sigurðsdóttir", "mojibake", "sigurðsdóttir"),
        ("tr", "çoook güzeeel saat Rocky III", "stretched", "çok güzel saat rocky iii"),
        ("en", "goooood", "stretched", "good"),
    ],
)
def test_optional_step_output(language, text, step, expected):
    assert clean_text(text, language, "v2.0", f"add={step}") == expected


@pytest.mark.parametrize("encoding", ["sloppy-windows-1254", "sloppy-windows-1252", "latin-1"])
@pytest.mark.parametrize("template", ["çok iyi {} değil mi", "{}"])
def test_misdecoded_emoji_are_restored(encoding, template):
    import ftfy.bad_codecs  # noqa: F401 (registers the sloppy codecs)

    emoji = [*map(chr, range(0x1F300, 0x1F650, 7)), "❤️", "⭐", "✨", "☺️", "🇹🇷", "👍🏽", "🤷\u200d♂️"]
    texts = [template.format(symbol.encode().decode(encoding)) for symbol in emoji]
    mojibake_recipe = recipe.load("v2.0", ["add=mojibake"]).resolve("tr")
    assert clean(texts, mojibake_recipe, "tr", as_written=True) == [template.format(symbol) for symbol in emoji]


@settings(max_examples=40)  # each example cleans up to six batches
@given(st.lists(st.lists(FRAGMENTS, max_size=12).map("".join) | st.text(), min_size=1, max_size=5))
def test_any_text_is_tokenized_independently_of_its_batch(texts):
    batch_results = clean(texts, V20_RECIPE, "tr")
    assert batch_results == [clean([text], V20_RECIPE, "tr")[0] for text in texts]
    assert all(text == " ".join(text.split()) for text in batch_results)


def test_a_nul_produced_by_mojibake_repair_does_not_disable_masking_in_its_batch():
    texts = ["Ã§ok À€ gÃ¼zel a@example.com", "yaz b@example.com"]
    mojibake_recipe = recipe.load("v2.0", ["add=mojibake"]).resolve("tr")
    assert clean(texts, mojibake_recipe, "tr") == ["çok güzel <email>", "yaz <email>"]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (
            "tr",
            "Ã‡ok guzeldi, herkez izlemeliii!!! Depp'i seviyom",
            "çok güzeldi , herkes izlemeli ! depp ' i seviyorum",
        ),
        ("tr", "yazın: ali@ornek.com, izledinmi?", "yazın : <email> , izledin mi ?"),
        ("en", "It is so cool, once", "it is so cool , once"),
    ],
)
def test_v3_corrects_turkish_and_leaves_english(language, text, expected):
    assert clean_text(text, language, "v3.0") == expected
