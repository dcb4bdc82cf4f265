"""The experiments on tile games."""
