"""Token patterns. They match either case, and use the syntax that `regex` and Rust's engine share."""

APOSTROPHES = "‘’‚‛`´ʼ′"
DOUBLE_QUOTES = "“”„‟«»″"
DASHES = "‒–—―"
HYPHENS = "‐‑−"

LETTER = r"[\p{L}\p{N}\p{M}]"
_NUMBER = r"[0-9]+(?:[.,:][0-9]+)+"  # 7.5, 6,8 and 14:00
_PART = rf"(?:{_NUMBER}|{LETTER})"

# Words that hold punctuation: bilim-kurgu, D@bbe, f**k, and those with a number.
COMPOUND = rf"{_PART}+(?:(?:[-@_]|\*+){_PART}+)+|{LETTER}*?{_NUMBER}{_PART}*"

EMOTICON = r"[:;=]-?[()]|:'\(|[:;=]o\)|[:;]-?(?:[dD]+|[pP]+)|:-?[sS/|]|=[dD]+|</?3|\^_?\^|-_-"

# An emoticon that continues into a word or a number is not an emoticon: `not:dün`, `puan:(8/10)`, `<30`.
# A space after the first character disambiguates them.
FALSE_EMOTICON = r"[:;=]-?(?:[dD]+[^dD\W]|[pP]+[^pP\W]|[sS/|(]\w|[pP]{2}\w|//)|</?3(?:[^3\W]|[.,][0-9]|3+[^3\W])"

# A sequence of stars is a rating, so its length matters.
STARS = r"\*+"
SYMBOL = r"[^\p{L}\p{N}\p{M}\s]"

# Tokens that are never Turkish words: links, email addresses, handles, hashtags, and masks such as `<email>`.
ADDRESS = (
    r"(?:https?://|ftp://|www\.)[^\s<>]*[^\s<>.,;:!?)\]\"'’”]"
    r"|[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+"
    r"|[\w-]{1,63}(?:\.[\w-]{1,63}){0,4}\.(?:com|net|org|edu|gov|info|io|tv|tr|html?|php|pdf|jpg|png|txt)\b(?:/[\w/.?=&%#-]*\w)?"
    r"|@\w+(?:\.[a-z0-9_]+\b)*|#\w+|</?[a-z]{1,12}>"
)
