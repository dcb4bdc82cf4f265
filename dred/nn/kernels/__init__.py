"""Tuned kernels for the CPU. The tests hold each to a plain twin."""
