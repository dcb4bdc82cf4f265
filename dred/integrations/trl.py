"""TRL's GRPO trainer, with a curriculum that chooses the prompts. See `docs/prompts.md`."""

import inspect
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.curriculum.curriculum import Curriculum
from dred.support.errors import DredError
from dred.support.extras import need
from dred.support.files import read_json, write_json
from dred.support.messages import warn

need("trl", "CurriculumGRPOTrainer", "trl", "datasets")

import trl  # noqa: E402
from accelerate.utils import broadcast_object_list  # noqa: E402

from dred.integrations.trl_prompts import (  # noqa: E402
    DatasetPrompts,
    MadePrompts,
    Make,
    default_curriculum,
)
from dred.integrations.trl_rewards import judges, results  # noqa: E402

STATE_FILE = "curriculum.json"
TESTED = "0.25 to 1.21"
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

    Without `solved_by`, the curriculum is told the rewards' sum, weighted by `reward_weights`,
    without those that are None or infinite. Under `normalize_then_sum` each reward is first scaled
    within its group, as in TRL, and `solved_at` still refers to the plain sum. If it has neither
    `solved_at` nor `shares`, and all groups of a batch pay either 0 or one amount each, such as 1
    or 5, it is told the largest amount for all of them, since TRL scales them alike.

    The curriculum's `steps` count completions, and it hears nothing of evaluation. This class
    overrides private methods, so it refuses a version of TRL in which they differ.

    Args:
        curriculum: one whose `levels` are `train_dataset`, or with `make` any. By default it is
            `frontier`, with the trainer's seed. With several processes, only the main one's draws
            and learns.
        make: in place of `train_dataset`. `make(level, seed)` gives one row, such as
            `{"prompt": ..., "answer": ...}`. The main process calls it once for each group, with a
            new seed from 2**30 to 2**31 - 1. Each process also calls it once before training, to
            see what kind of prompt it gives.
        solved_by: the one of `reward_funcs` that says what is solved, its name in TRL's logs, or a
            list of several. The curriculum is told only that reward, before its weight, or the
            largest of them. A completion is solved if that is at least 1, or the curriculum's
            `solved_at`. One for which they all give None is not reported.
        sentence_encoder: a model's hub name or folder. Its embeddings of the prompts join the
            default curriculum's features.
        model, reward_funcs, args, train_dataset: as in `trl.GRPOTrainer`.
        others, options: its other arguments, by position and by name.
    """

    def __init__(
        self,
        model: Any,
        reward_funcs: Any = None,
        args: Any = None,
        train_dataset: Any = None,
        *others: Any,
        curriculum: Curriculum | None = None,
        make: Make | None = None,
        solved_by: Any = None,
        sentence_encoder: str | None = None,
        **options: Any,
    ):
        _check_hooks()
        if make is not None and train_dataset is not None:
            raise DredError("make= takes the place of train_dataset: give only one of them")
        if curriculum is not None and sentence_encoder is not None:
            raise DredError(
                "sentence_encoder= is for the default curriculum: give yours "
                "features=dred.integrations.embeddings.embedded_features(dataset, name)"
            )
        self._prompts = (
            DatasetPrompts(train_dataset, curriculum)
            if make is None
            else MadePrompts(make, curriculum, args)
        )
        super().__init__(model, reward_funcs, args, self._prompts.dataset, *others, **options)
        rewards = self.reward_funcs, self.reward_func_names
        self._judges = [] if solved_by is None else judges(solved_by, *rewards)
        if curriculum is None:
            # The other processes never draw.
            encoder = sentence_encoder if self.accelerator.is_main_process else None
            device = str(self.accelerator.device)
            curriculum = default_curriculum(train_dataset, self.args.seed, encoder, device)
        self.curriculum = curriculum
        curriculum.do_without_critic()
        # The processes of a tensor-parallel group hold one model between them, and share prompts.
        parallelism = getattr(self.accelerator, "parallelism_config", None)
        self._sharing: int = 1 if parallelism is None else parallelism.tp_size
        wanted = self.args.generation_batch_size // self.num_generations // self._sharing
        if make is None and (count := len(curriculum.distribution()[0])) < wanted:
            raise DredError(
                f"a batch takes {wanted} different prompts, and there are {count} to train on: "
                "lower the batch size, or raise num_generations"
            )
        if not self.args.shuffle_dataset:
            warn("shuffle_dataset=False has no effect, as the curriculum chooses the order")
        self._latest_rewards: Any = None
        self._has_chosen = False

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> Any:
        if not self.model.training:
            return super()._generate_and_score_completions(inputs)
        processes, share = self.accelerator.num_processes, len(inputs)
        batch, rows = None, None
        if self.accelerator.is_main_process:
            count = share * processes // self._sharing // self.num_generations
            # `inputs` has fewer columns than the dataset, under `remove_unused_columns`.
            batch, rows = self._prompts.draw(self.curriculum, count, list(inputs[0]))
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

    def _calculate_rewards(self, *args: Any, **options: Any) -> Any:
        """[completions of all processes, reward functions], with NaN for a reward of None."""
        self._latest_rewards = super()._calculate_rewards(*args, **options)
        return self._latest_rewards

    def _report(self, batch: Levels, rewards: Any) -> None:
        rewards = rewards.cpu().reshape(len(batch), self.num_generations, -1)
        rules = (self.args, self._judges, self.curriculum)
        returns, solved, where = results(rewards, self.reward_weights.cpu(), *rules)
        self.curriculum.report(batch.ids, returns, solved, np.ones(len(batch)), where=where)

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


def _unsupported(problem: str) -> DredError:
    return DredError(f"TRL {trl.__version__} {problem}: install a version from {TESTED}")


def _check_hooks() -> None:
    for name, wanted in _HOOKS.items():
        method = getattr(trl.GRPOTrainer, name, None)
        if method is None:
            raise _unsupported(f"has no GRPOTrainer.{name}")
        if list(inspect.signature(method).parameters)[1:] != wanted:
            raise _unsupported(f"has other arguments for GRPOTrainer.{name}")
