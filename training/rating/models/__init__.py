"""The rating models."""
