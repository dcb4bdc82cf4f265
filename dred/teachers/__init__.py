"""Curricula: which levels the student plays, and when it learns."""
