"""Network layers, PPO's arithmetic and checkpoint files."""
