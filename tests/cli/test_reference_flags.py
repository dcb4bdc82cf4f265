"""What the command line says to type in place of the reference program's flags."""

import shlex
from pathlib import Path

import pytest

import dred
from dred.cli.flags import translate
from dred.cli.reference import SETTINGS
from dred.config.jobs import compose
from dred.support.components import flatten

RANDOM = "--ued_algo=domain_randomization"
PLR = f"{RANDOM} --use_plr=true"
ACCEL = f"{PLR} --no_exploratory_grad_updates=true --use_editor=true"
DRED = f"{ACCEL} --use_dataset=true --level_replay_secondary_strategy=gae"
PPO, BUFFER = "student.ppo.", "teacher.buffer."
PRIMARY, SECONDARY = f"{BUFFER}priorities.primary.", f"{BUFFER}priorities.secondary."
FLAGS = {
    "lr=0.5": (f"{PPO}lr", 0.5),
    "eps=0.5": (f"{PPO}adam_eps", 0.5),
    "gamma=0.5": (f"{PPO}gamma", 0.5),
    "gae_lambda=0.5": (f"{PPO}gae_lambda", 0.5),
    "entropy_coef=0.5": (f"{PPO}entropy_weight", 0.5),
    "value_loss_coef=2": (f"{PPO}value_weight", 2),
    "max_grad_norm=2": (f"{PPO}max_grad_norm", 2),
    "ppo_epoch=3": (f"{PPO}epochs", 3),
    "num_mini_batch=3": (f"{PPO}minibatches", 3),
    "clip_param=0.5": (f"{PPO}clip", 0.5),
    "clip_value_loss=True": (f"{PPO}clip_value", True),
    "num_processes=3": ("student.num_envs", 3),
    "num_steps=3": ("student.rollout_steps", 3),
    "recurrent_arch=gru": ("student.network.core", "gru"),
    "recurrent_hidden_size=32": ("student.network.hidden", 32),
    "handle_timelimits=true": ("student.bootstrap_time_limit", True),
    "adv_entropy_coef=0.5": ("teacher.designer.ppo.entropy_weight", 0.5),
    "adv_max_grad_norm=2": ("teacher.designer.ppo.max_grad_norm", 2),
    "adv_ppo_epoch=3": ("teacher.designer.ppo.epochs", 3),
    "adv_num_mini_batch=3": ("teacher.designer.ppo.minibatches", 3),
    "level_replay_prob=0.7": ("teacher.replay_chance", 0.7),
    "level_replay_rho=0.7": ("teacher.min_fill", 0.7),
    "level_replay_schedule=proportionate": ("teacher.schedule", "proportionate"),
    "level_replay_seed_buffer_size=7": (f"{BUFFER}capacity", 7),
    "level_replay_alpha=0.75": (f"{BUFFER}smoothing", 0.25),
    "staleness_coef=0.5": (f"{BUFFER}staleness", 0.5),
    "staleness_support=buffer": (f"{BUFFER}staleness_support", "all"),
    "level_replay_strategy=grounded_signed_value_loss": (f"{PRIMARY}score", "max_mc"),
    "level_replay_score_transform=eps_greedy": (f"{PRIMARY}transform", "epsilon_greedy"),
    "level_replay_strategy_support=buffer": (f"{PRIMARY}support", "all"),
    "level_replay_temperature=0.5": (f"{PRIMARY}temperature", 0.5),
    "level_replay_eps=0.5": (f"{PRIMARY}epsilon", 0.5),
    "level_replay_secondary_strategy=gae": (f"{SECONDARY}score", "signed_advantage"),
    "level_replay_secondary_score_transform=power": (f"{SECONDARY}transform", "power"),
    "level_replay_secondary_strategy_support=dataset": (f"{SECONDARY}support", "dataset"),
    "level_replay_secondary_temperature=0.5": (f"{SECONDARY}temperature", 0.5),
    "level_replay_secondary_eps=0.5": (f"{SECONDARY}epsilon", 0.5),
    "num_edits=3": ("teacher.generator.edits", 3),
    "base_levels=batch": ("teacher.parents", "batch"),
    "test_interval=3": ("held_out_interval", 3),
    "dataset_path=rooms.txt": ("dataset.path", "rooms.txt"),
    "xpid_finetune=old": ("finetune_from", "runs/old"),
    "checkpoint_basis=num_updates": ("checkpoint_basis", "cycles"),
    "no_cuda=true": ("device", "cpu"),
    "archive_interval=7": ("archive_interval", 7),
    "seed=7": ("seed", 7),
}


def said(line):
    with pytest.raises(dred.DredError) as error:
        translate("train", shlex.split(line))
    return str(error.value)


def advised(line):
    """The words that a shell makes of the advice."""
    return shlex.split(said(line).partition(" use ")[2])


@pytest.mark.parametrize(
    ("line", "method"),
    [
        (RANDOM, "dr"),
        (f"{RANDOM} --use_plr=False --use_editor=False --level_editor_method=random", "dr"),
        (f"{RANDOM} --use_dataset=true", "uniform"),
        (PLR, "plr"),
        ("--use_plr --ued_algo domain_randomization", "plr"),
        (f"{PLR} --use_dataset=True --no_exploratory_grad_updates=True", "plr"),
        (f"{PLR} --no_exploratory_grad_updates=true", "robust_plr"),
        (ACCEL, "accel"),
        (f"{ACCEL} --use_dataset=true", "accel_d"),
        (DRED, "el_dred"),
        (f"{DRED} --level_editor_method=interpolation", "vae_dred"),
        ("--ued_algo=paired --use_plr=false", "paired"),
        ("--ued_algo=minimax", "minimax"),
    ],
)
def test_all_the_flags_together_name_the_method(line, method):
    words = advised(line)
    assert words[:2] == [f"method={method}", "preset=paper"]
    assert not any(word.startswith("method=") for word in words[1:])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--ued_algo=paired --use_plr=true", "none of its methods"),
        ("--ued_algo=flexible_paired", "none of its methods"),
        (f"{PLR} --use_dataset=false", "none of its methods"),
        (f"{RANDOM} --use_plr=maybe", "none of its methods"),
        (f"method=dr {PLR}", "is method=plr, but method=dr"),
        ("--adv_ppo_epoch=3", "matches --adv_ppo_epoch=3 under method=vae_dred"),
        ("--num_env_steps=many preset=paper", "matches --num_env_steps=many"),
    ],
)
def test_nothing_is_advised_that_would_do_something_else(line, cause):
    assert cause in said(line)
    assert not advised(line)


def test_each_flag_sets_what_it_set():
    assert set(SETTINGS) <= {flag.partition("=")[0] for flag in FLAGS}
    left = dict(FLAGS)
    for method in (ACCEL, DRED, "--ued_algo=paired"):
        line = " ".join([method, *(f"--{flag}" for flag in left)])
        config = flatten(compose("train", advised(line)).config)
        left = {flag: (key, to) for flag, (key, to) in left.items() if config.get(key) != to}
    assert not left


@pytest.mark.parametrize(
    ("line", "updates"),
    [
        ("--num_env_steps=18432", 2),  # 36 environments take 256 steps each
        ("--num_env_steps=1e3 --num_processes=4 --num_steps=25", 10),
        ("--num_env_steps=2048 preset=smoke", 2),
        ("--num_env_steps=2048 student.num_envs=2", 4),
    ],
)
def test_a_budget_in_steps_is_counted_in_the_rollouts_that_are_asked_for(line, updates):
    assert f"updates={updates}" in advised(line)


def test_the_advice_trains_and_names_what_it_leaves_out(cli):
    flags = f"{PLR} --level_replay_prob=0.5 --adv_ppo_epoch=3 --num_env_steps=1024 --xpid=a"
    message = cli.fails(f"train {flags}", "--log_dir=my runs")
    left_out, _, words = message.partition("; for the rest, use ")
    assert "--level_replay_prob=0.5 --adv_ppo_epoch=3 under method=plr" in left_out
    cli("train", *shlex.split(words))
    run = dred.Run(Path("my runs/a"))
    assert (run.config["method"], len(run.logs)) == ("plr", 1)
