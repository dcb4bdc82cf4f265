"""Rewriting what users type into Hydra's override grammar."""

import re

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from dred.core.errors import DredError

_HYDRA_FLAGS = [
    "help",
    "hydra-help",
    "version",
    "cfg",
    "resolve",
    "package",
    "run",
    "multirun",
    "shell-completion",
    "config-path",
    "config-name",
    "config-dir",
    "experimental-rerun",
    "info",
]
# Hydra would read 007 as a number and trip over a bracket or an accent in a path.
_TEXT_KEYS = [
    "xpid",
    "prefix",
    "result_filename_prefix",
    "result_path",
    "base_path",
    "log_dir",
    "datasets_root",
    "pretrained_root",
    "source",
    "out",
    "finetune_from",
    "dataset.name",
    "dataset.path",
    "dataset.source_dataset",
    "vae.path",
]
_LIST_KEYS = ("datasets", "model_tar")

REFERENCE_FLAGS = {
    "ued_algo": "method=NAME (dr, paired, minimax, ...)",
    "use_dataset": "method=uniform, plr, accel_d, el_dred or vae_dred",
    "dataset_path": "dataset.path={}",
    "generative_model_path": "vae.path=FILE, with a file made by `dred pretrain`",
    "level_editor_method": "method=el_dred (random edits) or method=vae_dred (interpolation)",
    "use_editor": "method=accel, accel_d or el_dred",
    "use_plr": "method=plr or method=robust_plr",
    "level_replay_prob": "teacher.replay_chance={}",
    "level_replay_rho": "teacher.min_fill={}",
    "level_replay_schedule": "teacher.schedule={}",
    "level_replay_seed_buffer_size": "teacher.buffer.capacity={}",
    "level_replay_alpha": "teacher.buffer.smoothing=(1 - alpha)",
    "level_replay_strategy": "teacher.buffer.priorities.primary.score={}",
    "level_replay_score_transform": "teacher.buffer.priorities.primary.transform={}",
    "level_replay_temperature": "teacher.buffer.priorities.primary.temperature={}",
    "level_replay_eps": "teacher.buffer.priorities.primary.epsilon={}",
    "level_replay_secondary_": "teacher.buffer.priorities.secondary.KEY={}",
    "level_replay_": "teacher.buffer.KEY={}",
    "staleness_coef": "teacher.buffer.staleness={}",
    "num_processes": "student.num_envs={}",
    "num_steps": "student.rollout_steps={}",
    "num_env_steps": "updates=N, where N = steps / (student.num_envs x student.rollout_steps)",
    "checkpoint_basis": "checkpoint_basis=cycles (for num_updates) or checkpoint_basis=updates",
    "checkpoint_interval": "checkpoint_interval={}",
    "checkpoint": "checkpoint_interval=N; checkpoints are always written",
}
"""What to type for the reference's training flags. A name that ends in _ stands for a family."""


def translate(command: str, arguments: list[str]) -> list[str]:
    sweep = "-m" in arguments or "--multirun" in arguments
    options, overrides = [], []
    remaining = list(arguments)
    while remaining:
        argument = remaining.pop(0)
        name, equals, value = argument.removeprefix("--").partition("=")
        takes_next = (
            not equals
            and remaining
            and not remaining[0].startswith("-")
            and "=" not in remaining[0]
        )
        if not argument.startswith("-"):
            if not equals and not argument.startswith("~"):
                raise DredError(f"{argument} is not a setting: write settings as key=value")
            overrides.append(_override(name, value, sweep) if equals else argument)
        elif not argument.startswith("--") or name in _HYDRA_FLAGS:
            options += [argument, remaining.pop(0)] if takes_next else [argument]
        else:
            value = remaining.pop(0) if takes_next else value if equals else "true"
            if command != "eval":
                raise DredError(
                    f"--{name} is not a flag of dred: use {_replacement(name).format(value)}"
                )
            overrides.append(_override(name, value, sweep))
    return overrides + options


def _replacement(flag: str) -> str:
    for name, advice in REFERENCE_FLAGS.items():
        if flag == name or (name.endswith("_") and flag.startswith(name)):
            return advice
    return flag.replace("{", "").replace("}", "") + "={}"


def _override(key: str, value: str, sweep: bool) -> str:
    literal = value != "null" and not value.startswith(("'", '"'))
    if key in _LIST_KEYS and literal and not (sweep and "," in value):
        items = value[1:-1] if value.startswith("[") and value.endswith("]") else value
        if not re.search("['\"]", items):
            names = filter(None, map(str.strip, items.split(",")))
            return f"{key}=[{','.join(map(_quoted, names))}]"
    if key in _TEXT_KEYS and literal and not (sweep and "," in value):
        return f"{key}={_quoted(value)}"
    try:
        OverridesParser.create().parse_override(f"{key}={value}")
    except HydraException:
        if value.startswith(("[", "{")) or not re.fullmatch(r"[+~]*[\w./@-]+", key):
            raise DredError(f"cannot read {key}={value}: check its brackets and quotes") from None
        return f"{key}={_quoted(value)}"
    return f"{key}={value}"


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "\\'") + "'"
