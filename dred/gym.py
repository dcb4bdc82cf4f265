"""Importing this module registers dred's worlds with Gymnasium."""

import gymnasium

gymnasium.register(
    "dred/CaveEscape-v0",
    entry_point="dred.integrations.cave_escape:CaveEscapeEnv",
    vector_entry_point="dred.integrations.cave_escape:CaveEscapeVectorEnv",
)
for _name in ("FrozenLake", "Boids", "Maze", "KeyDoor"):
    gymnasium.register(
        f"dred/{_name}-v0",
        entry_point="dred.integrations.environments:make_env",
        vector_entry_point="dred.integrations.environments:make_vector_env",
        kwargs={"kind": f"dred.{_name}"},
    )
