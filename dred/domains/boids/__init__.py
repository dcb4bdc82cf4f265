"""Boids: a flock with one shared policy, whose levels are vectors of parameters."""
