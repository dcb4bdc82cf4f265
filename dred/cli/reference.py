"""What to type in place of the reference program's flags."""

from collections.abc import Callable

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

Values = dict[str, str] | Callable[[str], str]


def _priority(family: str, name: str) -> dict[str, tuple[str, Values]]:
    key = f"{_PRIORITY}.{name}"
    return {
        f"{family}_strategy": (f"{key}.score={{}}", _SCORES),
        f"{family}_score_transform": (f"{key}.transform={{}}", _TRANSFORMS),
        f"{family}_strategy_support": (f"{key}.support={{}}", _SUPPORTS),
        f"{family}_temperature": (f"{key}.temperature={{}}", str),
        f"{family}_eps": (f"{key}.epsilon={{}}", str),
    }


def _on(overrides: str) -> tuple[str, Values]:
    return "{}", {word: overrides for word, value in _SWITCH.items() if value == "true"}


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
    "adv_entropy_coef": "method=paired teacher.designer.ppo.entropy_weight",
    "adv_max_grad_norm": "method=paired teacher.designer.ppo.max_grad_norm",
    "adv_ppo_epoch": "method=paired teacher.designer.ppo.epochs",
    "adv_num_mini_batch": "method=paired teacher.designer.ppo.minibatches",
    "level_replay_prob": "method=robust_plr teacher.replay_chance",
    "level_replay_rho": "method=robust_plr teacher.min_fill",
    "level_replay_schedule": "method=robust_plr teacher.schedule",
    "level_replay_seed_buffer_size": "teacher.buffer.capacity",
    "staleness_coef": "teacher.buffer.staleness",
    "num_edits": "method=el_dred teacher.generator.edits",
    "test_interval": "held_out_interval",
    "dataset_path": "dataset.path",
}
_ADVICE: dict[str, tuple[str, Values]] = {
    **{flag: (f"{key}={{}}", str) for flag, key in _RENAMED.items()},
    **_priority("level_replay", "primary"),
    **_priority("level_replay_secondary", "secondary"),
    "level_replay_alpha": ("teacher.buffer.smoothing={}", lambda alpha: f"{1 - float(alpha):g}"),
    "staleness_support": ("teacher.buffer.staleness_support={}", _SUPPORTS),
    "clip_value_loss": ("student.ppo.clip_value={}", _SWITCH),
    "handle_timelimits": ("student.bootstrap_time_limit={}", _SWITCH),
    "xpid_finetune": ("finetune_from=runs/{}", str),
    "num_env_steps": ("preset=paper updates={}", lambda steps: str(-(-int(float(steps)) // 9216))),
    "checkpoint_basis": (
        "checkpoint_basis={}",
        {"num_updates": "cycles", "student_grad_updates": "updates"},
    ),
    "ued_algo": (
        "method={}",
        {"domain_randomization": "dr", "paired": "paired", "minimax": "minimax"},
    ),
    "level_editor_method": ("method={}", {"random": "el_dred", "interpolation": "vae_dred"}),
    "base_levels": ("method=el_dred teacher.parents={}", {"batch": "batch", "easy": "4"}),
    "use_dataset": _on("method=plr"),
    "use_plr": _on("method=plr"),
    "use_editor": _on("method=el_dred"),
    "no_exploratory_grad_updates": _on("method=robust_plr"),
    "no_cuda": _on("device=cpu"),
}
_NOTES = {
    "checkpoint": "checkpoints are always written, as often as checkpoint_interval says",
    "generative_model_path": "its weights cannot be read, so `dred pretrain` fits a VAE anew",
}
REFERENCE_FLAGS = {flag: template for flag, (template, _) in _ADVICE.items()} | _NOTES


def advice(command: str, flag: str, value: str) -> str:
    """Whatever follows `use` can be typed as it is."""
    if command == "train" and flag in _NOTES:
        return _NOTES[flag]
    if command == "train" and flag in _ADVICE:
        template, values = _ADVICE[flag]
        try:
            ours = values[value.lower()] if isinstance(values, dict) else values(value)
        except (KeyError, ValueError, OverflowError):
            known = (
                f" (there is advice for {', '.join(values)})" if isinstance(values, dict) else ""
            )
            return f"none of its settings matches the value {value}{known}"
        return f"use {template.format(ours)}"
    from dred.config.jobs import known_keys

    if flag in known_keys(command):
        return f"use {flag}={value}"
    return f"none of its settings matches; see `dred {command} --help`"
