"""An export's files."""
