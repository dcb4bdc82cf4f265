"""Cross a ledge by stepping over its stones and jumping its gaps."""

from collections.abc import Sequence

import numpy as np

import dred

STONE, GAP = 1, 2  # 0 is kept for padding
COLOURS = np.array([(255, 255, 255), (150, 140, 125), (30, 60, 110), (220, 38, 90)], np.uint8)


class LedgeSimulator:
    """The agent sees the next two cells, and moves one cell (action 0) or two (action 1)."""

    def __init__(self, slots: int, length: int):
        self.length = length
        self.state = {
            "cells": np.full((slots, length + 3), STONE, np.uint8),
            "place": np.zeros(slots, np.int64),
            "running": np.zeros(slots, bool),
        }

    def reset(self, slots: np.ndarray, levels: dred.Levels, seeds: np.ndarray) -> None:
        self.state["cells"][slots, : self.length] = levels.data
        self.state["place"][slots], self.state["running"][slots] = 0, True

    def observe(self) -> np.ndarray:
        return np.take_along_axis(self.state["cells"], self.state["place"][:, None] + [1, 2], 1)

    def step(self, actions: np.ndarray) -> dred.Step:
        cells, place, running = (self.state[name] for name in ("cells", "place", "running"))
        place += running * (actions + 1)
        fell = running & (cells[np.arange(len(place)), place] == GAP)
        across = running & (place >= self.length - 1)
        running &= ~(fell | across)
        return dred.Step(across * 1.0, fell | across, np.zeros_like(fell), across)

    def state_dict(self) -> dict[str, np.ndarray]:
        return {name: array.copy() for name, array in self.state.items()}

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        self.state = {name: array.copy() for name, array in state.items()}


class Ledge:
    name = "ledge"
    spaces = dred.Spaces(features=2, actions=2, symbols=(3, 3))

    def __init__(self, length: int = 20):
        self.length = length

    def sized(self, shape: tuple[int, ...]) -> "Ledge":
        return Ledge(shape[0])

    def simulator(self, slots: int) -> LedgeSimulator:
        return LedgeSimulator(slots, self.length)

    def random_levels(self, n: int, rng: np.random.Generator) -> dred.Levels:
        cells = np.where(rng.random((n, self.length)) < 0.3, GAP, STONE).astype(np.uint8)
        cells[:, [0, -1]] = STONE
        return dred.Levels.of(cells)

    def metrics(self, levels: dred.Levels) -> dict[str, np.ndarray]:
        gaps = levels.data == GAP
        return {"gaps": gaps.sum(1), "solvable": ~(gaps[:, 1:] & gaps[:, :-1]).any(1)}

    def render(self, level: np.ndarray, trail: Sequence[dict] = ()) -> np.ndarray:
        air = np.zeros_like(level)
        air[[min(state["place"], self.length - 1) for state in trail]] = 3
        return COLOURS[np.stack([air, level])].repeat(12, 0).repeat(12, 1)
