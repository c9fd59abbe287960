"""What a review compares: commits and the working tree, compiled by the user's dbt, or saved results."""
