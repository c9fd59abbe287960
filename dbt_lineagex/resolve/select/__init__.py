"""Queries: a SELECT and its clauses, CTEs and set operations."""
