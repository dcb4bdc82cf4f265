"""Ways to choose GRPO's prompts, under TRL, on tasks and verifiers from `reasoning-gym`."""
