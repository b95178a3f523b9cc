"""A recipe's `filter`: a SQL condition over the export's columns.

Polars opens the files that a subquery names, even while it only parses an expression. So the condition is tokenized
here first, every word is checked against a list, and Polars receives only the accepted tokens. The list also omits
aggregates, windows, `RANDOM` and `NOW`, whose results would depend on the batch or on the time.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from cleaning.errors import CleaningError
from cleaning.output.columns import get_columns

_MAX_LENGTH = 10_000
# Polars plans a chain of operators in cubic time: 0.4 s for 200 ORs, and minutes for a few thousand additions.
_MAX_OPERATORS = 300
_OPERATOR = re.compile(r"(?i)AND|OR|WHEN|[-+*/%<>=!~|:]+")
# Polars compares a date with a number as days since 1970, so `date >= 2020-01-01` would be true for every review.
_TEMPORAL_COMPARED_WITH_NUMBER = re.compile(
    r' (?:"?(?:date|time)"? (?:[<>=!]+|(?i:(?:NOT )?(?:BETWEEN|IN \())) [0-9]|[0-9.]+ [<>=!]+ "?(?:date|time)"? )'
)
_TOKEN = re.compile(
    r"""\s*(?:(?P<literal>'(?:[^']|'')*'|[0-9]+(?:\.[0-9]+)?)|"(?P<quoted>[^"]+)"|(?P<word>\w+)"""
    r"|(?P<operator><=|>=|<>|!=|==|!~\*?|~\*?|\|\||::|[-+*/%<>=(),\[\]])|(?P<invalid>\S))"
)
_KEYWORDS = (
    "AND OR NOT IS NULL TRUE FALSE IN BETWEEN LIKE ILIKE RLIKE REGEXP CASE WHEN THEN ELSE END DISTINCT FROM FOR AS "
    "DATE TIME INTERVAL INT INTEGER BIGINT FLOAT DOUBLE REAL TEXT VARCHAR BOOLEAN "
    "YEAR QUARTER MONTH WEEK DAY DOW ISODOW DOY HOUR MINUTE SECOND"
)
_FUNCTIONS = (
    "ABS ARRAY_CONTAINS ARRAY_GET ARRAY_LENGTH ARRAY_TO_STRING CAST CEIL CHAR_LENGTH COALESCE CONCAT CONCAT_WS "
    "DATE_PART ENDS_WITH EXP EXTRACT FLOOR GREATEST IF IFNULL LEAST LEFT LENGTH LN LOWER LTRIM MOD NULLIF "
    "OCTET_LENGTH POSITION POW REGEXP_LIKE REPLACE RIGHT ROUND RTRIM SPLIT_PART SQRT STARTS_WITH STRFTIME "
    "STRING_TO_ARRAY STRPOS SUBSTR SUBSTRING TRIM TRY_CAST UPPER"
)
_ALLOWED_WORDS = {*_KEYWORDS.split(), *_FUNCTIONS.split()}


def check_condition(condition: str, extra_names: Sequence[str]) -> None:
    """Raises for an invalid condition, before any review is read."""
    columns = get_columns(links_only=False, extra_names=extra_names)
    _evaluate_condition(condition, pl.DataFrame(schema={name: column.dtype for name, column in columns.items()}))


def find_dropped(index: pl.DataFrame, filter: str, batches: Iterable[tuple[pl.Series, pl.DataFrame]]) -> pl.DataFrame:
    """`batches` has the `row_index` and the export's columns of the reviews in `index`. Null drops, as in SQL."""
    dropped_indices = [row_indices.filter(~_evaluate_condition(filter, rows)) for row_indices, rows in batches]
    return pl.concat(dropped_indices).to_frame().with_columns(reason=pl.lit("the filter's condition is not true"))


def _evaluate_condition(condition: str, rows: pl.DataFrame) -> pl.Series:
    with _describe_errors(condition):
        sql = _sanitize_condition(condition, rows.columns)
        # Selecting `review_id` too gives a constant condition one result per row.
        matches = rows.sql(f"SELECT review_id, ({sql}) AS matches FROM self")["matches"]
        if matches.dtype != pl.Boolean:
            raise ValueError(f"it gives {matches.dtype} values, not true or false")
    return matches.fill_null(False)


@contextmanager
def _describe_errors(condition: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise CleaningError(f"filter = {condition[:200]!r} is invalid: {cause}") from None


def _sanitize_condition(condition: str, column_names: Collection[str]) -> str:
    """Joins the tokens by spaces, so that none can form a comment or a string prefix. Raises `ValueError`."""
    if len(condition) > _MAX_LENGTH:
        raise ValueError(f"it has {len(condition):,} characters, and the limit is {_MAX_LENGTH:,}")
    tokens = [_translate_token(match, column_names) for match in _TOKEN.finditer(condition.strip())]
    callers = []  # the token before each open parenthesis
    for previous, token in zip(["(", *tokens], tokens, strict=False):
        if token == "(":
            if previous.startswith('"'):
                raise ValueError(f"{previous} is a column, not a function")
            callers.append(previous.upper())
        elif token == ")":
            if not callers:
                raise ValueError("it closes a parenthesis that it didn't open")
            callers.pop()
        elif token.upper() == "FROM":  # anywhere else, it would start a query
            is_in_function = previous != "(" and callers[-1:] in (["EXTRACT"], ["SUBSTRING"])
            if not is_in_function and previous.upper() != "DISTINCT":
                raise ValueError("FROM is allowed only in EXTRACT, SUBSTRING and IS DISTINCT FROM")
    if callers:
        raise ValueError("it leaves a parenthesis open")
    _check_operators(tokens)
    return " ".join(tokens)


def _check_operators(tokens: Sequence[str]) -> None:
    operator_count = sum(bool(_OPERATOR.fullmatch(token)) for token in tokens)
    if operator_count > _MAX_OPERATORS:
        raise ValueError(f"it has {operator_count:,} operators, and the limit is {_MAX_OPERATORS}; list values with IN")
    without_strings = " ".join("''" if token.startswith("'") else token for token in tokens)
    if _TEMPORAL_COMPARED_WITH_NUMBER.search(f" {without_strings} "):
        raise ValueError("it compares a date or time with a number; quote the value, as in date >= '2020-01-01'")


def _translate_token(match: re.Match[str], column_names: Collection[str]) -> str:
    if match["invalid"]:
        raise ValueError(f"unexpected {match['invalid']!r} at character {match.end()}")
    name = match["quoted"] or match["word"]
    if name is None or (match["word"] and name.upper() in _ALLOWED_WORDS):
        return match[0].strip()
    if name not in column_names:
        raise ValueError(
            f"{name} is neither a column nor a keyword or function that a filter may use; "
            f"the columns are {', '.join(column_names)}, and strings take single quotes"
        )
    return f'"{name}"'
