"""Adapts the library's messages, which name options of commands and paths of uploads, to the dashboard's forms."""

import re

_UPLOAD_DIRECTORY = re.compile(r"/[^\n:]*?/uploads/[0-9a-f]{24}/")
_MAP_OPTION = re.compile(r"--map (\w+)=(\S*[^\s,;.:])?")
_FIELD_LABELS = {
    "accept-changes": "Accept the changes",
    "by": "Group by",
    "date-order": "Date order",
    "item": "One item for all reviews",
    "lang": "Language",
    "map": "Columns",
    "max-pages": "Page limit",
    "rating-max": "Highest rating",
    "source": "Source name",
    "topic": "Topics",
}
_OPTION = re.compile(rf"(?<![\w-])--({'|'.join(_FIELD_LABELS)})(?![\w=-])")


def adapt_message(message: str) -> str:
    message = _UPLOAD_DIRECTORY.sub("", message)
    message = _MAP_OPTION.sub(lambda match: f"“Columns” ({match[1]}: {match[2] or 'no column'})", message)
    return _OPTION.sub(lambda match: f"“{_FIELD_LABELS[match[1]]}”", message)


def list_named_fields(message: str) -> list[str]:
    """The names of the form fields whose options `message` mentions."""
    return [option.replace("-", "_") for option in _OPTION.findall(message)]


def format_message(message: str) -> str:
    """Starts with a capital, unless the first word is a name such as a file's or a URL."""
    message = adapt_message(message)
    return message[:1].upper() + message[1:] if message.partition(" ")[0].isalpha() else message
