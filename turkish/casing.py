"""Turkish casing: `I` pairs with `ı` and `İ` with `i`, except in foreign words."""

import regex

# A word with a capital I, with its suffixes, or with the letter and apostrophe before it if it is a suffix itself.
# The syntax is the part that `regex` and Rust's engine share.
WORD_WITH_CAPITAL_I = r"(?:[\p{L}0-9]['’`´])?\p{L}*I\p{L}*(?:['’`´]\p{L}+)*"

# Case conversion by English rules turns İ into i and a combining dot, which later conversions preserve.
REDUNDANT_DOT = "[iıIİ]\u0307+"
_REDUNDANT_DOT = regex.compile(REDUNDANT_DOT)

# Few Turkish stems begin with ı. Any other initial I is foreign (Inception) or typed without its dot (Iyi).
_DOTLESS_PREFIX = regex.compile(
    r"ı(?:$|c[ıi][ğk]|ğ[dır]|h(?:$|h|la|tır)|k(?:$|ı|l[aı]m)|l(?:g[aı]|ı)|mız|ncal|pı"
    r"|r(?:a[kğm]|g[aı]|ı|k|la$|lam|ma[kğ]|z)|s(?:ı|k[aou]|l(?:a[hkt]|an(?!d$|ds|der)|ı)|mar|pa(?:na|rt|tu)"
    r"|rar|s[ıi]z|t(?:a[kmv](?!bul)|ı|ranc))|ş(?:ı|i[dkl]|k)|t(?:ır|lak|r[iî]|tı)|vır|z(?:ban|d[ıi]r|ga|rar|tı))"
)
_FOREIGN_WORD = regex.compile(
    r".*[QWXqwx].*|.*I\p{Ll}.*|V?I{2,3}|VI"
    r"|AI|CGI|CIA|CSI|DIY|FBI|FIFA|FIPRESCI|GIF|HDMI|HIV|AIDS|MOVIE|SPOILER|TIFF|VIP"
)
_WORD = regex.compile(r"(?<=(?P<suffix>[\p{L}0-9]['’`´])?)(?<!\p{L})(?=\p{L}*I)\p{L}+")


def remove_redundant_dots(text: str) -> str:
    """Replaces any i that a combining dot follows with `i` or `İ`."""
    if "\u0307" not in text:
        return text
    return str(_REDUNDANT_DOT.sub(lambda match: "İ" if match[0][0].isupper() else "i", text))


def lower(text: str) -> str:
    """`IŞIK` is `ışık` and `GELDİM` is `geldim`, but `IMDB` is `imdb` and `MATRIX` is `matrix`."""
    return lower_dotted(_WORD.sub(_resolve_capital_i, remove_redundant_dots(text)))


def _resolve_capital_i(match: "regex.Match[str]") -> str:
    word: str = match[0]
    dotless = word.replace("I", "ı")
    if match["suffix"] and word.isupper():
        return dotless
    if word[0] == "I":
        return dotless if _DOTLESS_PREFIX.match(lower_dotted(dotless)) else word
    return word if _FOREIGN_WORD.fullmatch(word) else dotless


def upper(text: str) -> str:
    return text.replace("i", "İ").upper()


def lower_turkish(text: str) -> str:
    """Lower-cases every `I` to `ı`. Character offsets are preserved."""
    return lower_dotted(text.replace("I", "ı"))


def lower_dotted(text: str) -> str:
    """Lower-cases both `I` and `İ` to `i`. `str.lower` alone would add a combining dot to the latter."""
    return text.replace("İ", "i").lower()


def match_case(typed: str, word: str) -> str:
    """Applies the case of `typed` to the lower-case `word`: per letter if their lengths are equal."""
    if typed.islower():
        return word
    if len(typed) == len(word):
        return "".join(upper(new) if old.isupper() else new for old, new in zip(typed, word, strict=True))
    if typed.isupper() and len(typed) > 1:
        return upper(word)
    return upper(word[0]) + word[1:] if typed[0].isupper() else word
