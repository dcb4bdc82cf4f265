"""Rewards from instructions: a model judges whether recent actions fit a sentence."""
