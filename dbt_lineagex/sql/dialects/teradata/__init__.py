"""Teradata."""
