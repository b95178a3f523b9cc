"""Writes text that can't control the terminal: results to stdout, and notes to stderr."""

import sys

# Scraped text may contain escape sequences, so control characters other than tab and newline become spaces.
_CONTROL_REPLACEMENTS = {code: " " for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\t\n"}


def replace_controls(text: str) -> str:
    return text.translate(_CONTROL_REPLACEMENTS)


def print_result(text: str) -> None:
    print(replace_controls(text), flush=True)


def print_note(text: str) -> None:
    print(replace_controls(text), file=sys.stderr, flush=True)
