"""A module for each group of routes. Their docstrings go into the OpenAPI document."""
