"""TRL's GRPO trainer, with a curriculum that chooses the prompts. See `docs/prompts.md`."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.core.success import verdicts
from dred.curriculum.curriculum import Curriculum
from dred.integrations.embeddings import embedded_features
from dred.spaces.tasks import Tasks
from dred.support.errors import DredError
from dred.support.extras import need
from dred.support.files import read_json, write_json
from dred.support.messages import warn

need("trl", "CurriculumGRPOTrainer", "trl", "datasets")

import datasets  # noqa: E402
import torch  # noqa: E402
import trl  # noqa: E402
from accelerate.utils import broadcast_object_list  # noqa: E402

STATE_FILE = "curriculum.json"
TESTED = "0.25 to 1.20"
_COMPARED = 64  # prompts, between a user's curriculum and the dataset
# TRL has no public way in, so these are its private methods, and their arguments.
_HOOKS = {
    "_generate_and_score_completions": ["inputs"],
    "_calculate_rewards": ["inputs", "prompts", "completions", "completion_ids_list"],
    "_save_checkpoint": ["model", "trial"],
    "_get_output_dir": ["trial"],
    "_load_optimizer_and_scheduler": ["checkpoint"],
}


class CurriculumGRPOTrainer(trl.GRPOTrainer):  # type: ignore[misc]
    """`trl.GRPOTrainer`, with all of its arguments, on the prompts that a curriculum chooses.

    TRL's data loader only sets the pace. Its rows are replaced at the moment of generation, so a
    choice knows every reward so far, however far the loader has fetched ahead.

    The curriculum is told the rewards' sum, weighted by `reward_weights`, without those that are
    None or infinite. Under `normalize_then_sum` each reward is first scaled within its group, as in
    TRL, and `solved_at` still refers to the plain sum. The curriculum's `steps` count completions,
    and it hears nothing of evaluation. This class overrides private methods, so it refuses a
    version of TRL in which they differ.

    Args:
        curriculum: one whose `levels` are `train_dataset`. By default it is `frontier`, with the
            trainer's seed. With several processes, only the main one's draws and learns.
        sentence_encoder: a model's hub name or folder. Its embeddings of the prompts join the
            default curriculum's features.
    """

    def __init__(
        self,
        model: Any,
        reward_funcs: Any = None,
        args: Any = None,
        train_dataset: Any = None,
        *others: Any,
        curriculum: Curriculum | None = None,
        sentence_encoder: str | None = None,
        **options: Any,
    ):
        _check_hooks()
        _check_dataset(train_dataset)
        if curriculum is not None:
            if sentence_encoder is not None:
                raise DredError(
                    "sentence_encoder= is for the default curriculum: give yours "
                    "features=dred.integrations.embeddings.embedded_features(dataset, name)"
                )
            _check_curriculum(curriculum, train_dataset)
        super().__init__(model, reward_funcs, args, train_dataset, *others, **options)
        if curriculum is None:
            curriculum = self._default_curriculum(sentence_encoder)
        self.curriculum = curriculum
        curriculum.do_without_critic()
        # The processes of a tensor-parallel group hold one model between them, and share prompts.
        parallelism = getattr(self.accelerator, "parallelism_config", None)
        self._sharing: int = 1 if parallelism is None else parallelism.tp_size
        wanted = self.args.generation_batch_size // self.num_generations // self._sharing
        if (count := len(curriculum.distribution()[0])) < wanted:
            raise DredError(
                f"a batch takes {wanted} different prompts, and there are {count} to train on: "
                "lower the batch size, or raise num_generations"
            )
        if not self.args.shuffle_dataset:
            warn("shuffle_dataset=False has no effect, as the curriculum chooses the order")
        self._latest_rewards: Any = None
        self._has_chosen = False

    def _default_curriculum(self, encoder: str | None) -> Curriculum:
        table, features = self.train_dataset, None
        if encoder is not None and self.accelerator.is_main_process:  # the others never draw
            device = str(self.accelerator.device)
            features = embedded_features(_without_pictures(table), encoder, device)
        if _is_random(table):  # a task's features should be the same at every reading
            table = table.with_format(None)
        return Curriculum(levels=_without_pictures(table), seed=self.args.seed, features=features)

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> Any:
        if not self.model.training:
            return super()._generate_and_score_completions(inputs)
        processes, share = self.accelerator.num_processes, len(inputs)
        batch, rows = None, None
        if self.accelerator.is_main_process:
            count = share * processes // self._sharing // self.num_generations
            batch = self.curriculum.sample(count, distinct=True)
            # `inputs` has fewer columns than the dataset, under `remove_unused_columns`.
            rows = self._rows(batch, list(inputs[0]))
        # Each row is read once, since a transform may make another problem at every reading.
        [rows] = broadcast_object_list([rows])
        # As in TRL, groups lie end to end, and each model takes the next stretch of them.
        start = share * (self.accelerator.process_index // self._sharing)
        own = [rows[place // self.num_generations] for place in range(start, start + share)]
        self._latest_rewards, self._has_chosen = None, True
        scored = super()._generate_and_score_completions(list(map(deepcopy, own)))  # it edits them
        shape = (processes * share, len(self.reward_weights))
        if getattr(self._latest_rewards, "shape", None) != shape:
            raise _unsupported("does not give every process's rewards in _calculate_rewards")
        if batch is not None:
            self._report(batch, self._latest_rewards.view(processes, share, -1)[:: self._sharing])
        return scored

    def _rows(self, batch: Levels, columns: list[str]) -> list[dict[str, Any]]:
        """From the dataset, or from the curriculum for tasks that were added to it."""
        rows = []
        for place, position in enumerate(batch.index.tolist()):
            is_added = position >= len(self.train_dataset)
            row = batch[place].items[0] if is_added else self.train_dataset[position]
            row = row if isinstance(row, Mapping) else {"prompt": row}
            if lacking := [name for name in columns if name not in row]:
                raise DredError(
                    f"task {position:,} has no {lacking[0]}: add rows with train_dataset's columns"
                )
            rows.append({name: row[name] for name in columns})
        return rows

    def _calculate_rewards(self, *args: Any, **options: Any) -> Any:
        """[completions of all processes, reward functions], with NaN for a reward of None."""
        self._latest_rewards = super()._calculate_rewards(*args, **options)
        return self._latest_rewards

    def _report(self, batch: Levels, rewards: Any) -> None:
        rewards = rewards.cpu().reshape(len(batch), self.num_generations, -1)
        rewards = rewards.masked_fill(rewards.isinf().any(-1, keepdim=True), torch.nan)
        is_scored, weights = ~rewards.isnan().all(-1).numpy(), self.reward_weights.cpu()
        returns, solved = (rewards * weights).nansum(-1).numpy(), None
        aggregation = getattr(self.args, "multi_objective_aggregation", None)  # old TRL has none
        if aggregation == "normalize_then_sum" and len(weights) > 1:
            if self.curriculum.solved_at is not None:
                solved = verdicts(returns, solved_at=self.curriculum.solved_at)
            returns = (_normalized(rewards) * weights).nansum(-1).numpy()
        self.curriculum.report(batch.ids, returns, solved, np.ones(len(batch)), where=is_scored)

    def training_step(self, *args: Any, **options: Any) -> Any:
        loss = super().training_step(*args, **options)
        if not self._has_chosen:
            raise _unsupported("trains without calling _generate_and_score_completions")
        return loss

    def log(self, logs: dict[str, float], *args: Any, **options: Any) -> None:
        # An evaluation and the closing summary have no "loss".
        if "loss" in logs and self.accelerator.is_main_process:
            logs.update({f"curriculum/{k}": v for k, v in self.curriculum.figures().items()})
        super().log(logs, *args, **options)

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        # It comes first, so that no checkpoint which the trainer would resume from lacks it.
        if self.accelerator.is_main_process:
            folder = Path(self._get_output_dir(trial), f"checkpoint-{self.state.global_step}")
            write_json(folder / STATE_FILE, self.curriculum.state_dict())
        super()._save_checkpoint(model, trial)

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        super()._load_optimizer_and_scheduler(checkpoint)
        if checkpoint is None or not self.accelerator.is_main_process:
            return
        path = Path(checkpoint, STATE_FILE)
        if not path.exists():
            warn(f"{checkpoint} has no {STATE_FILE}, so the curriculum starts anew")
            return
        state = read_json(path)
        try:
            self.curriculum.load_state_dict(state)
        except DredError as error:
            raise DredError(f"cannot resume from {path}: {error}") from error


def _normalized(rewards: Any) -> Any:
    """[groups, completions, functions]: each function's rewards, free of its unit.

    Within a group they differ as TRL's normalised rewards do. TRL also moves each group's mean to
    0, which would hide how hard a prompt is. Here it is a share of the batch's largest reward.
    """
    rewards = rewards.double()  # so that the mean of equal rewards is exact
    means = rewards.nanmean(1, keepdim=True)
    others = (~rewards.isnan()).sum(1, keepdim=True) - 1
    spreads = ((rewards - means).square().nansum(1, keepdim=True) / others.clamp(min=1)).sqrt()
    largest = rewards.nan_to_num().abs().amax((0, 1))
    return (rewards - means) / (spreads + 1e-4) + means / largest.where(largest > 0, 1)


def _unsupported(problem: str) -> DredError:
    return DredError(f"TRL {trl.__version__} {problem}: install a version from {TESTED}")


def _check_hooks() -> None:
    for name, wanted in _HOOKS.items():
        method = getattr(trl.GRPOTrainer, name, None)
        if method is None:
            raise _unsupported(f"has no GRPOTrainer.{name}")
        if list(inspect.signature(method).parameters)[1:] != wanted:
            raise _unsupported(f"has other arguments for GRPOTrainer.{name}")


def _check_dataset(dataset: Any) -> None:
    if not isinstance(dataset, datasets.Dataset):
        raise DredError(
            f"train_dataset is a {type(dataset).__name__}, and a curriculum chooses rows by "
            "position: give a datasets.Dataset, such as one split loaded without streaming"
        )
    if not len(dataset):
        raise DredError("train_dataset is empty")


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
        raise DredError(f"that is no curriculum over a list of tasks: {advice}")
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
