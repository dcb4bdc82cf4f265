"""Curricula under Stable-Baselines3's PPO, on tasks that are not dred's own."""
