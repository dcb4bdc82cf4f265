"""Protocols, plain data and small utilities. Nothing here imports torch."""
