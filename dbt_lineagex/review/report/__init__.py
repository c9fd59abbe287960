"""A review, for a terminal and for a pull request."""
