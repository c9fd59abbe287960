"""Amazon Redshift, by its differences from PostgreSQL."""
