"""Parsers of dates, ratings and counts, shared by the page extractors and the file reader."""
