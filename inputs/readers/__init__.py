"""Corpora and tables from files."""
