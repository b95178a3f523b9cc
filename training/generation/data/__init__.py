"""Reviews as tensors: attribute ids, vocabularies and training examples."""
