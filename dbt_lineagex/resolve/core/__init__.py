"""What every rule works with: scopes, relations, values and their meaning."""
