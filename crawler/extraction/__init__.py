"""Extracts reviews and links from a fetched page. This package uses neither the network nor the database."""
