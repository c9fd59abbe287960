"""sqlglot's parser and our extensions of it. Only this and the dialects' grammars use its private members."""
