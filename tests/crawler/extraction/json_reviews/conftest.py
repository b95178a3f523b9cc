import pytest


@pytest.fixture
def make_rows():
    """Reviews as a typical API has them, newest first."""

    def make(count, start=1):
        return [
            {
                "id": 9000 + n,
                "body": f"Ürün {n} günde geldi ve gayet sağlam çıktı.",
                "rating": n % 5 + 1,
                "created_at": f"2024-03-{28 - n % 28:02}T10:00:00Z",
                "author_name": f"Müşteri {n}",
            }
            for n in range(start, start + count)
        ]

    return make
