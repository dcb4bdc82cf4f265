"""Variational autoencoders of levels."""
