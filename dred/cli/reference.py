"""What to type in place of the reference program's flags."""

from collections.abc import Callable
from math import ceil
from shlex import quote

from omegaconf import OmegaConf

from dred.config.jobs import explaining, typed_keys
from dred.config.loader import Loader
from dred.support.components import flatten
from dred.support.types import Config

_PRIORITY = "teacher.buffer.priorities"
_SCORES = {
    "value_l1": "value_l1",
    "positive_value_loss": "positive_value_loss",
    "grounded_value_l1": "grounded_value_l1",
    "signed_value_loss": "signed_advantage",
    "gae": "signed_advantage",
    "grounded_signed_value_loss": "max_mc",
    "one_step_td_error": "one_step_td_error",
    "policy_entropy": "policy_entropy",
    "least_confidence": "least_confidence",
    "min_margin": "min_margin",
}
_TRANSFORMS = {name: name for name in ("rank", "power", "softmax")} | {
    "eps_greedy": "epsilon_greedy",
    "constant": "uniform",
}
_SUPPORTS = {"dataset": "dataset", "buffer": "all", "all": "all", "generated": "generated"}
_SWITCH = dict.fromkeys(("true", "1", "yes"), "true") | dict.fromkeys(("false", "0", "no"), "false")
_DEVICES = {"true": "cpu", "false": "auto"}

Values = dict[str, str] | Callable[[str], str]


def _priority(family: str, name: str) -> dict[str, tuple[str, Values]]:
    key = f"{_PRIORITY}.{name}"
    return {
        f"{family}_strategy": (f"{key}.score", _SCORES),
        f"{family}_score_transform": (f"{key}.transform", _TRANSFORMS),
        f"{family}_strategy_support": (f"{key}.support", _SUPPORTS),
        f"{family}_temperature": (f"{key}.temperature", str),
        f"{family}_eps": (f"{key}.epsilon", str),
    }


_RENAMED = {
    "lr": "student.ppo.lr",
    "eps": "student.ppo.adam_eps",
    "gamma": "student.ppo.gamma",
    "gae_lambda": "student.ppo.gae_lambda",
    "entropy_coef": "student.ppo.entropy_weight",
    "value_loss_coef": "student.ppo.value_weight",
    "max_grad_norm": "student.ppo.max_grad_norm",
    "ppo_epoch": "student.ppo.epochs",
    "num_mini_batch": "student.ppo.minibatches",
    "clip_param": "student.ppo.clip",
    "num_processes": "student.num_envs",
    "num_steps": "student.rollout_steps",
    "recurrent_arch": "student.network.core",
    "recurrent_hidden_size": "student.network.hidden",
    "adv_entropy_coef": "teacher.designer.ppo.entropy_weight",
    "adv_max_grad_norm": "teacher.designer.ppo.max_grad_norm",
    "adv_ppo_epoch": "teacher.designer.ppo.epochs",
    "adv_num_mini_batch": "teacher.designer.ppo.minibatches",
    "level_replay_prob": "teacher.replay_chance",
    "level_replay_rho": "teacher.min_fill",
    "level_replay_schedule": "teacher.schedule",
    "level_replay_seed_buffer_size": "teacher.buffer.capacity",
    "staleness_coef": "teacher.buffer.staleness",
    "num_edits": "teacher.generator.edits",
    "test_interval": "held_out_interval",
    "dataset_path": "dataset.path",
}
SETTINGS: dict[str, tuple[str, Values]] = {
    **{flag: (key, str) for flag, key in _RENAMED.items()},
    **_priority("level_replay", "primary"),
    **_priority("level_replay_secondary", "secondary"),
    "level_replay_alpha": ("teacher.buffer.smoothing", lambda alpha: f"{1 - float(alpha):g}"),
    "staleness_support": ("teacher.buffer.staleness_support", _SUPPORTS),
    "clip_value_loss": ("student.ppo.clip_value", _SWITCH),
    "handle_timelimits": ("student.bootstrap_time_limit", _SWITCH),
    "xpid_finetune": ("finetune_from", "runs/{}".format),
    "checkpoint_basis": (
        "checkpoint_basis",
        {"num_updates": "cycles", "student_grad_updates": "updates"},
    ),
    "base_levels": ("teacher.parents", {"batch": "batch", "easy": "4"}),
    "no_cuda": ("device", {word: _DEVICES[switch] for word, switch in _SWITCH.items()}),
}
"""The flags that are each one setting, with its key and its values."""

_GROUPS = ("domain", "preset", "student", "method")
_SWITCHES = ("use_plr", "use_dataset", "use_editor", "no_exploratory_grad_updates")
_OF_THE_METHOD = ("ued_algo", *_SWITCHES, "level_editor_method")
_NOTES = {
    "checkpoint": "checkpoints are always written, as often as checkpoint_interval says",
    "generative_model_path": "`dred pretrain` fits a VAE, since the reference's cannot be read",
}


def advice(command: str, flags: dict[str, str], overrides: list[str], loader: Loader) -> str:
    """What `flags` come to, beside `overrides`. Whatever follows `use` can be typed as it is."""
    typed = typed_keys(overrides) | flags
    groups = {key: typed[key] for key in _GROUPS if "," not in typed.get(key, ",")}
    if command != "train":
        return _worded(command, *_matched(flags, {}, _settings(loader, command, groups)))
    chosen = {}
    if flags.keys() & {"ued_algo", *_SWITCHES}:
        said = " ".join(f"--{name}={flags[name]}" for name in _OF_THE_METHOD if name in flags)
        if (method := _method(flags)) is None:
            return f"none of its methods matches {said}"
        if typed.get("method", method) != method:
            return f"{said} is method={method}, but method={typed['method']} is given too"
        chosen["method"] = method
        flags = {name: value for name, value in flags.items() if name not in _OF_THE_METHOD}
    if (chosen or "num_env_steps" in flags) and "preset" not in typed:
        chosen["preset"] = "paper"  # the reference's student, and its sizes for each method
    settings = _settings(loader, command, groups | chosen)
    if settings.get("teacher.replay_chance") == 1:  # it has no new levels to play instead
        del settings["teacher.replay_chance"]
    found, unmatched = _matched(flags, SETTINGS, settings)
    if "num_env_steps" in flags and (updates := _updates(settings | typed | found)):
        found["updates"] = updates
        del unmatched["num_env_steps"]
    under = f" under method={settings['hydra.runtime.choices.method']}"
    return _worded(command, chosen | found, unmatched, under * bool(unmatched.keys() & SETTINGS))


def _method(flags: dict[str, str]) -> str | None:
    """A switch that is left out is off, unless the only method that fits the others has it on."""
    said = {name: _SWITCH.get(flags[name].lower()) for name in _SWITCHES if name in flags}
    if None in said.values():
        return None
    replay, data, edit, robust = (said.get(name) for name in _SWITCHES)
    designer = flags.get("ued_algo", "domain_randomization")
    if designer != "domain_randomization":
        is_alone = "true" not in (replay, data, edit)
        return designer if designer in ("paired", "minimax") and is_alone else None
    if replay == "false" or "true" not in (replay, edit, robust):
        return None if edit == "true" else "uniform" if data == "true" else "dr"
    if edit != "true":
        if robust == "true" and data != "true":
            return "robust_plr"
        return None if data == "false" else "plr"
    editor = flags.get("level_editor_method", "random")
    if editor != "random":
        return "vae_dred" if editor == "interpolation" and data != "false" else None
    if data == "true":
        has_second = flags.get("level_replay_secondary_strategy") in _SCORES
        return "el_dred" if has_second else "accel_d"
    return None if robust == "false" else "accel"


def _settings(loader: Loader, command: str, groups: dict[str, str]) -> Config:
    """Each dotted key that can be typed, and each config group."""
    with explaining(command, loader):
        config = loader.compose(command, [f"{group}={name}" for group, name in groups.items()])
    return dict.fromkeys(config.hydra.runtime.choices) | flatten(OmegaConf.to_container(config))


def _matched(
    flags: dict[str, str], known: dict[str, tuple[str, Values]], settings: Config
) -> tuple[dict[str, str], dict[str, str]]:
    """The settings that `flags` stand for, and the flags that stand for none."""
    found, unmatched = {}, {}
    for name, value in flags.items():
        key, values = known.get(name, (name, str))
        try:
            ours = values[value.lower()] if isinstance(values, dict) else values(value)
        except (KeyError, ValueError):
            ours = None
        if ours is not None and key in settings:
            found[key] = ours
        else:
            unmatched[name] = value
    return found, unmatched


def _updates(settings: Config) -> str | None:
    try:
        steps = int(settings["student.num_envs"]) * int(settings["student.rollout_steps"])
        return str(ceil(float(settings["num_env_steps"]) / steps))
    except (KeyError, ValueError, ArithmeticError):
        return None


def _worded(command: str, found: dict[str, str], unmatched: dict[str, str], under: str = "") -> str:
    parts = [_NOTES[name] for name in unmatched if name in _NOTES]
    if lost := [f"--{name}={value}" for name, value in unmatched.items() if name not in _NOTES]:
        manual = f"see `dred {command} --help`"
        parts.append(f"none of its settings matches {' '.join(lost)}{under} ({manual})")
    if found:
        words = " ".join(quote(f"{key}={value}") for key, value in found.items())
        parts.append(f"{'for the rest, ' * bool(parts)}use {words}")
    return "; ".join(parts)
