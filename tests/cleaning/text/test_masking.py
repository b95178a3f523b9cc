"""What is masked, and what only resembles personal data. All numbers are test values with valid checksums."""

import random

import pytest
from stdnum import iban, luhn
from stdnum.tr import tckimlik

from cleaning import recipe
from cleaning.text import clean

RECIPE = recipe.load("v2.0").resolve("tr")


def mask_texts(*texts):
    return clean(texts, RECIPE, "tr", as_written=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IBAN:TR330006100519786457841326'ya", "IBAN:<iban>'ya"),
        ("ibanım tr 33 0006 1005 1978 6457 8413 26 100 lira", "ibanım <iban> 100 lira"),
        ("TR33 0006 1005 1978\n6457 8413 26 Ali", "<iban> Ali"),
        ("hesap: 33 0006 1005 1978 6457 8413 26", "hesap: <iban>"),
        ("to GB82 WEST 1234 5698 7654 32 and DE89370400440532013000.", "to <iban> and <iban>."),
        ("kart 4111 1111 1111 1111 12/27", "kart <card> 12/27"),
        ("2024 5555-5555-5555-4444, 3782 822463 10005", "2024 <card>, <card>"),
        ("TC:10000000146, 100 000 001 46.", "TC:<id>, <id>."),
        ("10000000146 0532 000 00 00", "<id> <phone>"),
        ("yaz: ad.soyad @ example.com lütfen", "yaz: <email> lütfen"),
        ("ad@example. com, ad @example.com, ad@ example.com", "<email>, <email>, <email>"),
        ("ad @ example . com . tr veya ad@example .org", "<email> veya <email>"),
        ("ad @ posta.example.edu.tr, ad @ firma.de", "<email>, <email>"),
        ("ad [at] example [dot] com, ad et gmail nokta com", "<email>, <email>"),
        ("ad@example.com. Net bir cevap", "<email>. Net bir cevap"),
        ("sağ ol @ornek. Net bir cevap", "sağ ol <handle>. Net bir cevap"),
        ("bought it @ example.com, review @ example.com/x", "bought it @ <url>, review @ <url>"),
        ("ornek.net harika, example.net, kredi.net/a", "<url> harika, <url>, <url>"),
        ("izledim.net sitesinde, örnek.net'te, filmindir.net", "<url> sitesinde, <url>'te, <url>"),
    ],
)
def test_personal_data_is_masked(text, expected):
    assert mask_texts(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "sipariş no 4111111111111112, kargo 10000000147, barkod 8690000000012",
        "TR330006100519786457841327",
        "10.000.000.146 TL, 10000000146,50 TL, 2019 2020 2021 2022",
        "sonu belirsizdi.net bir cevap yok",
        "film kötü.net 2 puan, oyunculuk harika.net, begenmedim.net",
        "tam bir fiyasko.net olarak söylüyorum",
        "it was unclear.net result: bad.info about it",
        "çok güzeldi.tv/dvd fark etmez",
        "D@bbe. Net bir film, 2 @ 5. Come on",
    ],
)
def test_lookalikes_are_not_masked(text):
    assert mask_texts(text) == [text]


def test_account_numbers_are_masked_exactly_when_their_checksum_holds():
    rng = random.Random(0)

    def draw_digits(count):
        return "".join(rng.choices("0123456789", k=count))

    def format_groups(number):
        return rng.choice(["", " ", "-"]).join(number[start : start + 4] for start in range(0, len(number), 4))

    for _ in range(40):
        account = draw_digits(22)
        card = rng.choice(["41", "52", "65"]) + draw_digits(13)
        citizen = rng.choice("1246") + draw_digits(8)
        numbers = {
            "<iban>": format_groups(f"TR{iban.calc_check_digits(f'TR00{account}')}{account}"),
            "<card>": format_groups(card + luhn.calc_check_digit(card)),
            "<id>": citizen + tckimlik.calc_check_digits(citizen),
        }
        for placeholder, number in numbers.items():
            template = rng.choice(["no: {} yazdım", "({})", "3 kez {}.", "{}'e gönder"])
            invalid = number[:-1] + str((int(number[-1]) + 1) % 10)
            masked, kept = mask_texts(template.format(number), template.format(invalid))
            assert masked == template.format(placeholder)
            assert placeholder not in kept


def test_placeholders_are_single_tokens():
    assert clean(["(TR330006100519786457841326),10000000146"], RECIPE, "tr") == ["( <iban> ) , <id>"]
