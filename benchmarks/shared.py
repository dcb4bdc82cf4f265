"""How many episodes a second one Ray actor serves, and so how many workers it would carry."""

import time

import numpy as np
import ray

import dred
from benchmarks.common import show
from dred.integrations.ray import SharedCurriculum, share

WORKERS, TASKS = 2, 10_000
EPISODES_A_WORKER = 10
"""In a second: those of a worker that takes 1,000 steps, in episodes of 100."""


class Worker:
    def play(self, shared: SharedCurriculum, episodes: int, at_once: int) -> None:
        """Its episodes take no time."""
        rng = np.random.default_rng()
        for _ in range(episodes // at_once):
            levels = shared.sample(at_once)
            shared.report(levels.ids, returns=rng.random(at_once) > levels.index / TASKS)
        shared.flush()


def main() -> None:
    hardness = np.linspace(0, 1, TASKS)
    shared = share(dred.Curriculum(levels=np.column_stack([hardness, hardness * 97 % 1])))
    workers = [ray.remote(num_cpus=0)(Worker).remote() for _ in range(WORKERS)]

    def serve(episodes: int, at_once: int) -> float:
        """Episodes for each second of CPU time in the actor's process, Ray's threads included."""
        began = shared.apply(lambda _: time.process_time())
        ray.get([worker.play.remote(shared, episodes // WORKERS, at_once) for worker in workers])
        return episodes / (shared.apply(lambda _: time.process_time()) - began)

    serve(8192, 256)  # a warm-up: at first, `frontier` fits its model more often
    for episodes, at_once in ((16_384, 64), (4096, 1)):
        rate = serve(episodes, at_once)
        result = f"{rate:,.0f} episodes a second, or {rate / EPISODES_A_WORKER:,.0f} workers"
        show(f"one actor, frontier, reports of {at_once}", result)


if __name__ == "__main__":
    main()
