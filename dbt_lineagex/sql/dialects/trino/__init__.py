"""Trino, and the engines that speak much the same SQL."""
