"""From a model to text: search, constraints, candidate selection and detokenization."""
