"""Where the rows of a batch under TRL come from: a dataset, or the user's `make`."""

from collections.abc import Callable, Mapping
from typing import Any

import datasets
import numpy as np

from dred.core.levels import Levels
from dred.curriculum.curriculum import Curriculum
from dred.integrations.embeddings import embedded_features
from dred.spaces.tasks import Tasks
from dred.support.errors import DredError

Row = dict[str, Any]
Make = Callable[[Any, int], Any]
_COMPARED = 64  # prompts, between a user's curriculum and the dataset
_SEEDS = 2**30  # how many there are, and the least. All fit an int32.


class DatasetPrompts:
    """A level is a row of `dataset`, which is also what TRL's loader goes through."""

    def __init__(self, dataset: Any, curriculum: Curriculum | None):
        if dataset is None:
            raise DredError("give a train_dataset, or a curriculum and make= to make the prompts")
        if not isinstance(dataset, datasets.Dataset):
            raise DredError(
                f"train_dataset is a {type(dataset).__name__}, and a curriculum chooses rows by "
                "position: give a datasets.Dataset, such as one split loaded without streaming"
            )
        if not len(dataset):
            raise DredError("train_dataset is empty")
        if curriculum is not None:
            _check_curriculum(curriculum, dataset)
        self.dataset = dataset

    def draw(
        self, curriculum: Curriculum, count: int, columns: list[str]
    ) -> tuple[Levels, list[Row]]:
        """Different rows, with the loader's `columns`. Added tasks come from the curriculum."""
        batch, rows = curriculum.sample(count, distinct=True), []
        for place, position in enumerate(batch.index.tolist()):
            is_added = position >= len(self.dataset)
            row = _row(batch[place].items[0] if is_added else self.dataset[position])
            if lacking := [name for name in columns if name not in row]:
                raise DredError(
                    f"task {position:,} has no {lacking[0]}: add rows with train_dataset's columns"
                )
            rows.append({name: row[name] for name in columns})
        return batch, rows


class MadePrompts:
    """A level is what `make` makes a row from. TRL's loader goes through a `dataset` of blanks."""

    def __init__(self, make: Make, curriculum: Curriculum | None, args: Any):
        if not callable(make):
            raise DredError("make should be a function of a level and a seed, which gives a row")
        if not isinstance(curriculum, Curriculum):
            raise DredError(
                "make= needs levels to make from: give curriculum=dred.Curriculum(space)"
            )
        if args is None or args.max_steps <= 0:
            raise DredError("with make= the prompts never run out: set GRPOConfig's max_steps")
        for name in ("save_strategy", "eval_strategy", "logging_strategy"):
            if getattr(args, name) == "epoch":
                raise DredError(f'with make= there are no epochs: set {name}="steps"')
        self.make = make
        self.first_seed = int(np.random.default_rng(args.seed).integers(_SEEDS))
        self._example = self._made(_any_level(curriculum), -1)
        # TRL decides which tokens end a completion by whether the first row is a conversation.
        is_text = isinstance(self._example["prompt"], str)
        blank = "" if is_text else [{"role": "user", "content": ""}]
        # An update never spans two passes of the loader, so one pass must hold whole updates.
        groups = args.generation_batch_size // args.num_generations
        prompts = [blank] * groups * args.gradient_accumulation_steps
        self.dataset = datasets.Dataset.from_dict({"prompt": prompts})

    def _made(self, level: Any, number: int) -> Mapping[str, Any]:
        row = _row(made := self.make(level, _SEEDS + (self.first_seed + number) % _SEEDS))
        if not isinstance(row.get("prompt"), str | list):
            raise DredError(
                f'make should give a row, such as {{"prompt": text or messages, "answer": ...}}, '
                f"and for the level {level!r:.80} it gave {made!r:.80}"
            )
        return row

    def draw(
        self, curriculum: Curriculum, count: int, columns: list[str]
    ) -> tuple[Levels, list[Row]]:
        """Levels may repeat, as each has its own seed."""
        # The curriculum's own count is in each checkpoint, so no seed comes again after a resume.
        first, batch = int(curriculum.figures().get("sampled", 0)), curriculum.sample(count)
        rows = [dict(self._made(level, n)) for n, level in enumerate(batch.items, first)]
        for row in rows:
            if odd := row.keys() ^ self._example.keys():
                raise DredError(
                    f"only some of make's rows have {min(map(str, odd)):.40}: give all of them the "
                    "same columns, with None where a generator has no value"
                )
        return batch, rows


def _any_level(curriculum: Curriculum) -> Any:
    """Without a draw. A method that replays new levels has none to train on at first."""
    levels, space = curriculum.distribution()[0], curriculum.space
    return (levels or space.random_levels(1, np.random.default_rng(0)).bound(space))[:1].items[0]


def default_curriculum(dataset: Any, seed: int, encoder: str | None, device: str) -> Curriculum:
    features = None
    if encoder is not None:
        features = embedded_features(_without_pictures(dataset), encoder, device)
    if _is_random(dataset):  # a task's features should be the same at every reading
        dataset = dataset.with_format(None)
    return Curriculum(levels=_without_pictures(dataset), seed=seed, features=features)


def _row(task: Any) -> Mapping[str, Any]:
    return task if isinstance(task, Mapping) else {"prompt": task}


def _without_pictures(table: Any) -> Any:
    """They are slow to decode, and give no features. A transform may need them, though."""
    if table.format["type"] == "custom":
        return table
    return table.remove_columns(sorted({"image", "images"} & set(table.column_names)))


def _is_random(table: Any) -> bool:
    """Whether a transform words the prompts anew each time that they are read."""
    is_custom = table.format["type"] == "custom"
    return is_custom and table[:_COMPARED].get("prompt") != table[:_COMPARED].get("prompt")


def _prompt(item: Any) -> Any:
    prompt = item.get("prompt") if isinstance(item, Mapping) else item
    return prompt.tolist() if isinstance(prompt, np.ndarray) else prompt


def _check_curriculum(curriculum: Any, dataset: Any) -> None:
    """Its positions must be the dataset's, or one prompt's result would count for another."""
    advice = "give curriculum=dred.Curriculum(levels=train_dataset)"
    if not (isinstance(curriculum, Curriculum) and isinstance(curriculum.space, Tasks)):
        raise DredError(f"that is no curriculum over a list of tasks: {advice}, or make=")
    if (count := len(curriculum.space)) != len(dataset):
        raise DredError(
            f"the curriculum has {count:,} tasks, and train_dataset {len(dataset):,}: {advice}"
        )
    if dataset.format["type"] == "custom":  # its prompts may differ at each reading
        if curriculum.space.fingerprint(count) == Tasks().extended(dataset)[0].fingerprint(count):
            return
        if _is_random(dataset):
            dataset = dataset.with_format(None)
    positions = np.linspace(0, count - 1, _COMPARED).astype(np.int64)
    items = curriculum.space.items(Levels.of(positions))
    for position, item in zip(positions.tolist(), items, strict=True):
        # Numbers, such as positions or features, cannot be compared with a prompt.
        if isinstance(item, Mapping | str | list) and _prompt(item) != _prompt(dataset[position]):
            raise DredError(
                f"the curriculum and train_dataset have other prompts in row {position}: {advice}"
            )
