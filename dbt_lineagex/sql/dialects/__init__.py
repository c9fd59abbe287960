"""What differs between SQL dialects: a table of traits, and the grammars that sqlglot lacks."""
