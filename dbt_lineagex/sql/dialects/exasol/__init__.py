"""Exasol."""
