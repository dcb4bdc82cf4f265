"""Importing this module registers `dred/CaveEscape-v0` with Gymnasium."""

import gymnasium

gymnasium.register(
    "dred/CaveEscape-v0",
    entry_point="dred.domains.minigrid.gym:CaveEscapeEnv",
    vector_entry_point="dred.domains.minigrid.gym:CaveEscapeVectorEnv",
)
