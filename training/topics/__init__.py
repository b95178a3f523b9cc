"""Finds the topics that reviews mention, and the sentiment about each, from the topics' names alone.

`annotator` is the entry point. It fits a `model` to a `sample` of the corpus, and applies it to batches of reviews.
`discovery` proposes names, and `statistics` and `report` summarize the annotations.
"""
