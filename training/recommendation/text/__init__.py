"""Pros, cons and descriptions, from the text of reviews."""
