"""Agents that learn from levels."""
