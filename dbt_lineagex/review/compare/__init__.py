"""Two lineages -> a review. Whatever can't be proved equal counts as changed."""
