"""The dashboard, with one module for each resource."""
