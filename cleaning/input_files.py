"""Reads the text files that a recipe names: typo maps and exclusion lists."""

from pathlib import Path

import webencodings

from cleaning.errors import CleaningError


def read_text_file(path: Path) -> str:
    """Decodes UTF-8, or the encoding of a byte order mark: Excel saves tab-separated text as UTF-16."""
    try:
        text, _ = webencodings.decode(path.read_bytes(), webencodings.UTF8, errors="strict")
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise CleaningError(f"{path}, line {line_number}: not UTF-8; save the file as UTF-8") from None
    return str(text)
