"""The two passes of an export: reading and cleaning shards, then selecting reviews."""
