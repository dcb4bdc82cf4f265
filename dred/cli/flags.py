"""Sorting a command line into Hydra's options and overrides."""

from dred.cli.reference import advice
from dred.config.overrides import from_text
from dred.support.errors import DredError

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
            overrides.append(from_text(argument, sweep))
        elif not argument.startswith("--") or name in _HYDRA_FLAGS:
            options += [argument, remaining.pop(0)] if takes_next else [argument]
        else:
            value = remaining.pop(0) if takes_next else value if equals else "true"
            if command != "eval":
                raise DredError(f"--{name} is not a flag of dred: {advice(command, name, value)}")
            overrides.append(from_text(f"{name}={value}", sweep))
    return overrides + options
