"""A maze with one key and one locked door, under the rules of `minigrid`."""
