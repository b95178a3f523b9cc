"""Summaries and HTML reports of runs."""
