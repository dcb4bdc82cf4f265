"""Seeded resets of Atari games that load the ROM once.

The Arcade Learning Environment takes a seed only when it loads a ROM, which costs twenty times
the reset. Freshly loaded games differ in their random generator alone, so the first one's state
is kept, and restored with the generator of each new seed.
"""

import struct
from typing import Any

import numpy as np

_HEADER = 24  # bytes of a stored state before the length of its body


def load_once(env: Any) -> None:
    """Leaves any environment that is no Atari game as it is."""
    if type(env).__module__ == "ale_py.env" and "load_game" not in vars(env):
        env.load_game = _Loader(env)


def _generator(seed: int) -> bytes:
    """A newly seeded Mersenne Twister, as C++ writes one, after its length."""
    words = np.random.MT19937()
    np.random.RandomState(words).seed(seed % 2**32)
    text = " ".join(map(str, [*words.state["state"]["key"].tolist(), 624])).encode()
    return struct.pack("<i", len(text)) + text


class _Loader:
    def __init__(self, env: Any):
        self.env, self.game, self.length = env, None, 0
        self.kind: Any = None
        self.around: list[bytes] = []
        """The first state, before and after its generator."""

    def __call__(self) -> None:
        env, ale = self.env, self.env.ale
        generator = _generator(ale.getInt("random_seed"))
        game: Any = (env._game, env._game_mode, env._game_difficulty)
        if game == self.game and len(self.around) == 2:
            stored = bytearray(generator.join(self.around))
            struct.pack_into("<i", stored, _HEADER, self.length + len(generator))
            state = self.kind.__new__(self.kind)
            state.__setstate__(bytes(stored))
            ale.restoreState(state)
            return
        type(env).load_game(env)
        state = ale.cloneState(include_rng=True)
        self.game, self.kind, self.around = game, type(state), []
        # A version that stores its state in another way goes on loading the ROM each time.
        if isinstance(whole := state.__getstate__(), bytes):
            (length,) = struct.unpack_from("<i", whole, _HEADER)
            if length + _HEADER + 4 + 8 == len(whole):
                self.around, self.length = whole.split(generator), length - len(generator)
