"""Metrics, baselines, comparisons and reports of generated text."""
