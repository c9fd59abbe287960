"""Read commits with git's plumbing, which touches neither the index nor the working tree."""
