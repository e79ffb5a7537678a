"""Searching and reading the web, a browser, notes and a calculator."""
