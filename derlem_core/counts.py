"""Formats counts in messages, with the words that agree with them."""


def select_form(count: int, singular: str, plural: str | None = None) -> str:
    """Returns the form that agrees with `count`. By default, `plural` is `singular` with an s."""
    return singular if count == 1 else plural or f"{singular}s"


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    """Returns "1 review" or "1,200 reviews". A form may include its verb: "review is", "reviews are"."""
    return f"{count:,} {select_form(count, singular, plural)}"
