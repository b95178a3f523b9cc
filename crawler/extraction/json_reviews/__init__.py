"""Reviews in JSON: API responses, shops' widgets, state in scripts, and HAR files.

`crawler.schema_inference` finds the reviews and their fields, as it does for imported files.
"""
