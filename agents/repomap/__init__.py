"""A map of the project: its files and what they define, ranked by references and by the request."""

from .repo_map import RepoMap

__all__ = ["RepoMap"]
