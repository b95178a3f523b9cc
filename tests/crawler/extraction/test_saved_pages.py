import json
import tarfile

import pytest

from crawler.errors import LayoutError
from crawler.extraction import saved_pages


def test_real_saved_pages_yield_the_expected_reviews(real_data, tmp_path):
    with tarfile.open(real_data / "pages.tar.xz") as pages:
        pages.extractall(tmp_path, filter="data")
    for page in json.loads((tmp_path / "pages/expected.json").read_text()):
        path = tmp_path / "pages" / page["file"]
        expected_review = page["first_review"]
        if "old-layout" in path.name:
            with pytest.raises(LayoutError, match="old layout"):
                saved_pages.extract_saved_page(path, page["url"])
            continue
        extraction = saved_pages.extract_saved_page(path, page["url"])
        assert (extraction.next and extraction.next.url) == page["next_page"], path
        if expected_review and expected_review["text_starts"] is None and expected_review["rating"] is None:
            continue
        # `reviews` counts what the markup lists. chefkoch's lists five of the six that its page shows.
        expected_count = 6 if "chefkoch" in page["url"] else page["reviews"]
        assert len(extraction.reviews) + extraction.preview_count == expected_count, path
        if expected_review and not expected_review.get("cut_off"):
            # kiabi's markup gives its featured review's preview as the text, which only the page's HTML reveals.
            first = extraction.previews[0] if "kiabi" in page["url"] else extraction.reviews[0]
            assert first.rating == expected_review["rating"], path
            assert " ".join(first.text.split()).startswith((expected_review["text_starts"] or "").strip()), path
            assert (first.date is None) == (expected_review["date"] is None), path
        if "yelp" in page["url"]:
            assert set(extraction.items[0].extra) == {"website", "overall_rating", "reviews", "photos"}
            assert all(
                review.author and set(review.extra) == {"useful", "funny", "cool", "extraction"}
                for review in extraction.reviews
            )
