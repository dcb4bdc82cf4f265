"""Composing, migrating and checking configs. With `cli`, the only user of Hydra."""
