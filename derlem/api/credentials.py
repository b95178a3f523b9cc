"""Removes the user name and password from URLs in text that is displayed."""

import re

_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")


def remove_credentials(text: str) -> str:
    return _URL_CREDENTIALS.sub("", text)
