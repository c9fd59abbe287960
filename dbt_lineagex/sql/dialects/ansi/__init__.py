"""SQL of no engine in particular. It accepts what most of them do."""
