"""Distinguishes a domain from two sentences with no space between them, as in `belirsizdi.net bir cevap yok`.

Only top-level domains that are also words are ambiguous. Suffix patterns approximate the Turkish morphology,
whose lexicon would add most of a second to every export.
"""

import regex

_SITE_WORDS = r"(?:(?:web|internet) ?)?site|adres|sayfas|üzerinden|uzerinden|link|forum|blog|[dt]en\b|adl[ıi]\b|diye\b"
_WORDS_AFTER_NET = (
    r"(?:bir? )?(?:[şs]ekilde|bi[çc]imde|ceva[pb]|yan[ıi]t|dille|ifade|bilgi|g[öo]r[üu]nt[üu]|ses\b|[şs]ey|fiyat)"
    r"|olarak|de[ğg]il|s[öo]yl[üue]|konu[şs]|diyebil|(?:result|effect|loss|gain|profit|weight|worth)\b"
)
_WORDS_AFTER_INFO = r"(?:about|provided|given|on the)\b"
# The context that `is_sentence_boundary` reads after a match, in the syntax that `regex` and Rust's engine share.
# A Unicode word boundary would keep that engine from using its DFA.
FOLLOWING_CONTEXT = rf"(?i: (?:{_SITE_WORDS}|{_WORDS_AFTER_NET}|{_WORDS_AFTER_INFO})\S*)".replace(r"\b", "")

_LOOKALIKE = regex.compile(r"(?:\p{L}+\.)*(?P<word>\p{L}+)\.(?:net|info|[a-z]{2}/\p{L}+)")
_SITE_CONTEXT = regex.compile(rf"(?i)['’`´]\p{{L}}| (?:{_SITE_WORDS})")
_PROSE_CONTEXT = regex.compile(rf"(?i)(?<=net) (?:{_WORDS_AFTER_NET})|(?<=info) (?:{_WORDS_AFTER_INFO})")
# A Turkish sentence ends in its predicate, and registered domains hardly ever have Turkish letters.
_SENTENCE_END = regex.compile(
    r".*[çğıöşü].*|.{3,}(?:(?:d|(?<=[fhkpst])t)[iu](?:[mk]|r(?<!indir)|n[iu]z|l[ae]r)?|m[iu]s(?:[iu]m|lar|ler)?"
    r"|[iu]yor?(?:um?|uz|lar|sun)?|c[ae](?:k|gim|giz)|m[ae]z|m[ae]l[iy]|[aeiu]r[iu]m|m[ae]y[iu]n)"
    r"|degil|yok|var|iyi|guzel|kotu|harika|berbat|mukemmel|super|muhtesem|efsane|rezalet|vasat|sahane|basarili"
    r"|basarisiz|sikici|belirsiz|kaliteli|kalitesiz|gereksiz|yeterli|yetersiz|pahali|lazim|gerek|kesinlikle|bence"
)


def is_sentence_boundary(match: "regex.Match[str]") -> bool:
    """Whether the dot in a matched domain ends a sentence."""
    lookalike = _LOOKALIKE.fullmatch(match[0])
    if not lookalike or _SITE_CONTEXT.match(match.string, match.end()):
        return False
    return bool(_SENTENCE_END.fullmatch(lookalike["word"].lower()) or _PROSE_CONTEXT.match(match.string, match.end()))
