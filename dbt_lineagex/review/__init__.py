"""Review a branch: load both sides, compare them by meaning, and report."""
