"""Steps on single characters: encodings, invisible characters, emoji and case."""

import polars as pl
import regex

from cleaning.text.series import map_matching, replace_matches, transform_matching
from turkish import casing

# Ranges, not Unicode properties, which differ from one library release to the next.
_EMOJI = (
    "\u00a9\u00ae\u203c\u2049\u20e3\u2122\u2139\u2190-\u21ff\u2300-\u23ff\u24c2\u2500-\u27bf\u2934\u2935"
    "\u2b00-\u2bff\u3030\u303d\u3297\u3299\ue000-\uf8ff\ufe00-\ufe0f\ufffc\ufffd\U0001f000-\U0001faff"
    "\U000e0020-\U000e007f"
)
_INVISIBLE = (
    "\x02-\x08\x0e-\x1b\x7f\x81\x8d\x8f\x90\x9d\u00ad\u034f\u061c\u180e\u200b\u200c\u200e\u200f\u202a-\u202e"
    "\u2060-\u2069\ufeff\ufffe\uffff"
)
_SPACES = "\t\x1c-\x1f\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000"
_NEWLINES = "\r\x0b\x0c\u2028\u2029"
_UNNORMALIZED = rf"[{_INVISIBLE}{_SPACES}{_NEWLINES}\x80-\x9f\u200d\u0300-\u036f]"


def normalize_unicode(texts: pl.Series) -> pl.Series:
    """Composes letters, normalizes spaces and newlines, and removes invisible characters."""
    return transform_matching(texts, _UNNORMALIZED, _normalize_characters)


def _normalize_characters(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace_all(f"[{_INVISIBLE}]+", "").str.replace_all(f"[{_SPACES}]", " ")
    texts = transform_matching(
        texts, f"[{_NEWLINES}]", lambda matching: matching.str.replace_all(f"\r\n|[{_NEWLINES}]", "\n")
    )
    # Browsers render C1 controls as Windows-1252 characters: \x85 is an ellipsis, \x96 a dash.
    texts = replace_matches(texts, r"[\x80-\x9f]", lambda control: control.encode("latin-1").decode("cp1252"))
    texts = transform_matching(
        texts, "\u200d", lambda matching: matching.str.replace_all(f"(^|[^{_EMOJI}])\u200d+", "$1")
    )
    texts = transform_matching(texts, r"[\u0300-\u036f]", lambda matching: matching.str.normalize("NFC"))
    return replace_matches(texts, casing.REDUNDANT_DOT, casing.remove_redundant_dots, prefilter="\u0307")


def remove_emoji(texts: pl.Series) -> pl.Series:
    return transform_matching(
        texts, f"[{_EMOJI}]", lambda matching: matching.str.replace_all(f"[{_EMOJI}][{_EMOJI}\u200d]*", " ")
    )


def lowercase_texts(texts: pl.Series, language: str) -> pl.Series:
    if language == "tr":
        texts = replace_matches(texts, casing.WORD_WITH_CAPITAL_I, casing.lower, prefilter="I")
    return texts.str.replace_all("İ", "i", literal=True).str.to_lowercase()


# A UTF-8 character decoded with a Western code page: Ã¼, ÄŸ, ÅŸ, â€™.
_MISDECODED_UTF8 = "[ÂÃÄÅÐÑâð][\x80-\xbfŒœŠšŸŽžƒˆ˜–—‘’‚“”„†‡•…‰‹›€™]"
# Emoji whose UTF-8 was decoded as Windows-1254, which ftfy can't detect among real Turkish letters. The code page has
# no character for seven bytes, so a decoder leaves a control character, U+FFFD or nothing for each of them.
_CONTINUATION = "[\x80-\xbfŒœŠšŸŽžƒˆ˜–—‘’‚“”„†‡•…‰‹›€™\ufffd]"
MISDECODED_EMOJI = (
    f"[ğð][Ÿ\x9f]{_CONTINUATION}{{0,2}}|ï¸[\x8f\ufffd]?|â[˜™š›œž\x8f\x9d\x9e\xadŒ\ufffd]{_CONTINUATION}?|â[¤£¡]"
    "|â€[\x8d\ufffd]"
)
_LATIN1_TO_TURKISH = str.maketrans("ýþðÝÞÐ", "ışğİŞĞ")
# Letters of real Icelandic, Faroese or Czech names, which Turkish lacks.
_FOREIGN_LETTERS = regex.compile("[áéíóúæøřěščž]", regex.IGNORECASE)


def repair_mojibake(texts: pl.Series, language: str) -> pl.Series:
    texts = map_matching(texts, _MISDECODED_UTF8, _fix_encoding)
    texts = replace_matches(texts, MISDECODED_EMOJI, _decode_emoji)
    if language != "tr":
        return texts
    # Windows-1254 decoded as Latin-1 differs in only six letters, so ftfy doesn't detect it.
    return replace_matches(texts, r"\p{L}*[ýþðÝÞÐ]\p{L}*", _restore_turkish_letters, prefilter="[ýþðÝÞÐ]")


def _fix_encoding(text: str) -> str:
    import ftfy  # 60 ms to import, and most corpora never need it

    return ftfy.fix_encoding(text)


def _decode_emoji(sequence: str) -> str:
    """A sequence that lost a byte becomes U+FFFD, which the `emoji` step removes."""
    data = b"".join(char.encode("latin-1", "ignore") or char.encode("cp1254", "ignore") for char in sequence)
    return data.decode(errors="replace")


def _restore_turkish_letters(word: str) -> str:
    return word if _FOREIGN_LETTERS.search(word) else word.translate(_LATIN1_TO_TURKISH)
