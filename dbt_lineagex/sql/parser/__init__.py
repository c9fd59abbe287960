"""One statement -> sqlglot's tree, within limits."""
