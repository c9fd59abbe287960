"""What a dbt project adds to the analysis: its names, its order and its cache."""
