"""The generator models. Each has a `Family` that adapts reviews to its tensors."""
