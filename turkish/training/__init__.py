"""Trains the lemma, entity and parser models from CoNLL files."""
