"""Features and models that rank items."""
