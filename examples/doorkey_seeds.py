"""Prioritised Level Replay of 200 seeds of `minigrid`'s own DoorKey, under dred's PPO.

python examples/doorkey_seeds.py [STEPS]
"""

import sys

import dred

if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 100_000
    # With no parameters, a level is a seed. MiniGrid pays at least 0.1 at the goal, and else 0.
    domain = dred.GymDomain("MiniGrid-DoorKey-5x5-v0", solved_at=0.01)
    run = dred.train(
        domain=domain,
        method="plr",
        updates=steps // 2048,
        held_out_interval=0,
        xpid=f"doorkey-{steps}",
        overrides=["+teacher.buffer.unseen_first=true"],
    )
    returns = dred.evaluate(run, baselines=True).groupby("xpid")["return"].mean()
    before, after = returns["random"], returns[run.name]
    print(f"Return on 100 other seeds: {before:.2f} at random, {after:.2f} after training")
