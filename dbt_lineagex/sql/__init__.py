"""SQL text -> tokens, statements and trees. Nothing else in the package reads SQL text."""
