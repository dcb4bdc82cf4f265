"""FrozenLake: Gymnasium's rules, on many small maps."""
