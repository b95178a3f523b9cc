"""Infers where a page without markup or a site definition keeps its reviews. docs/extraction.md describes how."""
