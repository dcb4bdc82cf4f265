"""What rewards from instructions add to the time of an update."""

from benchmarks.common import cycles, seconds, show, trainer, workspace
from dred.instructions.training import shape_rewards
from dred.support.jit import compiling_seconds
from dred.training.loop import Trainer

RUNS = {
    "four long mazes": "domain=maze dataset.path=examples/data/long_mazes.txt method=uniform",
    "512 mazes": "domain=maze method=uniform",
    "512 key-and-door levels": "domain=key_door method=uniform",
    "Cave Escape, VAE-DRED": "domain=minigrid method=vae_dred",
}
UPDATES, FIRST = 10, 7


def running(run: Trainer) -> float:
    """The seconds of `UPDATES`, less any compilation."""
    compiled = compiling_seconds()
    return seconds(cycles(run, UPDATES)) - (compiling_seconds() - compiled)


def slowdown(name: str, overrides: str) -> None:
    """From a run's start, so that the making and the encoding of sentences count."""
    plain, shaped = trainer(overrides), trainer(f"{overrides} reward=instructions")
    with workspace(f"{overrides} reward=instructions") as parts:
        shape_rewards(parts, shaped.student)
    times = [(running(plain), running(shaped)) for _ in range(plain.schedule.updates // UPDATES)]
    for rounds in (FIRST, len(times)):
        without, told = map(sum, zip(*times[:rounds], strict=True))
        found = f"{told / without:.2f}x the time, over {rounds * UPDATES} updates"
        show(f"shaping, {name}", found, "at most 2x")


if __name__ == "__main__":
    for name, overrides in RUNS.items():
        slowdown(name, overrides)
