"""Decides which field of a record is the text, the rating or the item, for files and for sites' JSON alike.

`infer_mapping` maps fields to the columns of sample records, weighing names (`name_evidence`) and values
(`column_profile`) together. `find_review_lists` finds the reviews in any parsed JSON value, and `flatten_record` turns
a nested object into a record. Names, words and layouts are data, in `names.toml` and `words.toml`.
"""

from crawler.schema_inference.flattening import flatten_record
from crawler.schema_inference.mapping import FieldMapping, infer_mapping
from crawler.schema_inference.review_lists import ReviewList, ReviewRecord, find_review_lists

__all__ = ["FieldMapping", "ReviewList", "ReviewRecord", "find_review_lists", "flatten_record", "infer_mapping"]
