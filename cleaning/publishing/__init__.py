"""Uploads a copy of an export to a Hugging Face Hub, and records where each copy is."""
