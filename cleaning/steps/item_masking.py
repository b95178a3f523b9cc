"""Masks personal data in items' ids, titles and categories. Classified ads and trade listings put it there."""

from collections.abc import Callable

import polars as pl

from cleaning import pseudonyms
from cleaning.text import masking
from cleaning.text.series import remove_delimiters, transform_matching

MaskFunction = Callable[[pl.Series], pl.Series]

_DOMAIN = r"[\pL0-9-]+(?:\.[\pL0-9-]+)*\.\pL{2,}"
_URL = rf"^(?:https?://\S+|{_DOMAIN}(?::[0-9]+)?(?:[/?]\S*)?|/\S*)$"
_TAG_START = r"[<\[]"
_PSEUDONYM = r"~[0-9a-f]{16}$"


def mask_names(names: pl.Series, mask_texts: MaskFunction) -> pl.Series:
    """A name that is only a domain is kept: it is the reviewed company, as in `Booking.com`."""
    return _mask_values(names, mask_texts, f"^{_DOMAIN}$")


def mask_values(values: pl.Series, mask_texts: MaskFunction) -> pl.Series:
    """For a review's label or extra field, in which a URL may be its author's."""
    return _select_masked(values, mask_texts(values))


def mask_categories(categories: pl.Series, mask_texts: MaskFunction) -> pl.Series:
    names = categories.explode().drop_nulls().unique()
    return categories.list.eval(pl.element().replace(names, mask_names(names, mask_texts)))


def mask_ids(item_ids: pl.Series, mask_texts: MaskFunction) -> pl.Series:
    """An id that is only a URL is the item's own page, so only the personal data within it is masked."""
    return _mask_values(item_ids, mask_texts, _URL)


def add_pseudonyms(item_ids: pl.Series, masked_ids: pl.Series, key: bytes, source: str) -> pl.Series:
    """Keeps masked ids distinct, as `<phone>~3f9c…`. The hash is keyed, because phone numbers can be enumerated."""
    row_indices = (item_ids != masked_ids).arg_true()
    suffixes = [f"~{pseudonyms.hash_item(key, source, item_id)}" for item_id in item_ids.gather(row_indices)]
    suffixed_ids = masked_ids.gather(row_indices) + pl.Series(suffixes, dtype=pl.String)
    return masked_ids.clone().scatter(row_indices, suffixed_ids)


def remove_pseudonyms(item_ids: pl.Series) -> pl.Series:
    """Without its keyed hash, an exported id is the same in every store."""
    return item_ids.str.replace(_PSEUDONYM, "")


def _mask_values(values: pl.Series, mask_texts: MaskFunction, url_pattern: str) -> pl.Series:
    is_url = values.str.contains(url_pattern).fill_null(False)
    non_urls = values.zip_with(~is_url, values.clear(len(values)))
    masked_urls = masking.mask_within_urls(remove_delimiters(values))
    return _select_masked(values, masked_urls.zip_with(is_url, mask_texts(non_urls)))


def _select_masked(values: pl.Series, masked: pl.Series) -> pl.Series:
    """A value with nothing to mask is returned unchanged, without the effect of the other text steps.

    `masked` has no placeholder for personal data inside a tag, as in `<a href="mailto:…">`, since it lacks the tag.
    """
    masked_tags = transform_matching(remove_delimiters(values), _TAG_START, masking.mask_personal_data)
    return masked.zip_with(_has_placeholder(masked) | _has_placeholder(masked_tags), values)


def _has_placeholder(texts: pl.Series) -> pl.Series:
    return texts.str.contains_any(list(masking.PLACEHOLDERS)).fill_null(False)
