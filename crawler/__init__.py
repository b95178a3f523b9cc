"""Reads reviews from sites and files into the store."""
