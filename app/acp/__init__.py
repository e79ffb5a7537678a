"""Editors drive Aries over the Agent Client Protocol."""
