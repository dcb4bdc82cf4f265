"""Sorting a command line into Hydra's options and overrides."""

from dred.cli.reference import advice
from dred.config.hydra_internals import get_args_parser
from dred.config.loader import Loader
from dred.config.overrides import from_text, split_folder
from dred.support.errors import DredError

_HYDRA_FLAGS = {name.replace("_", "-") for name in vars(get_args_parser().parse_args([]))}


def translate(command: str, arguments: list[str]) -> list[str]:
    sweep = "-m" in arguments or "--multirun" in arguments
    options, overrides, flags = [], [], {}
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
        elif not argument.startswith("--") or name in ("version", *_HYDRA_FLAGS):
            options += [argument, remaining.pop(0)] if takes_next else [argument]
        else:
            flags[name] = remaining.pop(0) if takes_next else value if equals else "true"
    if flags and command != "eval":
        first, *others = flags
        named = f"--{first} and the like are no flags" if others else f"--{first} is not a flag"
        loader = Loader(split_folder(options, None)[0])
        raise DredError(f"{named} of dred: {advice(command, flags, overrides, loader)}")
    overrides += [from_text(f"{name}={value}", sweep) for name, value in flags.items()]
    return overrides + options
