"""Databricks, Spark and Hive."""
