"""Processes pages, and renders those that need a browser."""
