import pytest

from db import review_queries, sources


@pytest.fixture
def source(conn):
    return sources.ensure_source(conn, "films", language="tr", rating_max=5)


@pytest.fixture
def list_fields(conn):
    """Returns the named fields of a source's reviews as tuples, or as values if one field is named."""

    def list_fields(source, *names, history=False):
        rows = review_queries.iter_reviews(conn, source, history=history)
        return [tuple(map(row.get, names)) if len(names) > 1 else row.get(names[0]) for row in rows]

    return list_fields
