"""Morphological analysis and disambiguation."""
