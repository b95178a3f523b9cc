"""Typo maps, and suggestions for them."""
