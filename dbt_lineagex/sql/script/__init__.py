"""A script -> its statements, and what each of them does."""
