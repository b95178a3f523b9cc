"""Measures what an export's steps removed, and what leaks between its splits or from its texts."""
