"""`dred generate`."""

from dred.cli.workspace import Workspace
from dred.core.components import checked
from dred.core.errors import DredError
from dred.core.types import Config, Count, Natural
from dred.data.dataset import Dataset


def run_generate(config: Config) -> None:
    if config["dataset"].get("path") is not None:
        raise DredError(
            "dataset.path names levels that exist already: to store them, use `dred import`"
        )
    workers = checked(config["workers"], Count | None, "workers")
    part, parts = checked(config["part"], Natural, "part"), checked(config["parts"], Count, "parts")
    overwrite = checked(config["overwrite"], bool, "overwrite")
    if part >= parts:
        raise DredError(f"bad value part={part}: with parts={parts} it should be below {parts}")
    if parts > 1 and overwrite:
        raise DredError("overwrite=true cannot be split into parts: delete the old dataset first")
    generation = Workspace(config | {"threads": workers or config["threads"]}).catalog.generation(
        config["dataset"]
    )
    dataset = generation.run_part(part, parts) if parts > 1 else generation.run(overwrite)
    print(describe(dataset) if dataset else f"Part {part} of {parts} is done")


def describe(dataset: Dataset) -> str:
    return (
        f"{dataset.path}: {dataset.count('train'):,} train and {dataset.count('test'):,} test "
        "levels"
    )
