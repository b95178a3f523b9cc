"""Times every command, and every method of the Python API, on a small and a large input."""
