"""`dred COMMAND key=value ...`. Nothing heavy is imported until a command runs."""

import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from dred.support.errors import DredError
from dred.support.messages import say

COMMANDS = {
    "generate": "make a dataset of levels",
    "pretrain": "fit a VAE to a dataset, and report on it",
    "sample": "write levels from a generator",
    "train": "train a student under a teacher",
    "runs": "list runs, with their state, score and settings",
    "eval": "test trained students on suites of levels",
    "report": "turn a folder of runs into tables and figures",
    "import": "make a dataset from text, .npy or the reference's format",
    "export": "write a dataset as text, .npy or DGL graphs",
    "show": "draw a dataset's levels and metrics",
    "play": "play or edit a level in the terminal, and watch an agent try it",
    "fit_reward": "learn whether actions fit an instruction",
    "judge": "rate a table's actions against its instructions",
}
_COMPLETION = {"-sc", "--shell-completion"}


def usage() -> str:
    lines = [f"  {name:<12}{purpose}" for name, purpose in COMMANDS.items()]
    return "\n".join(
        [
            "usage: dred COMMAND [key=value ...]",
            "",
            *lines,
            "",
            "`dred COMMAND --help` lists a command's settings.",
        ]
    )


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    command, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help", "help"):
        print(usage())
        return 0
    if command == "--version":
        print(f"dred {importlib.import_module('dred').__version__}")
        return 0
    try:
        if {command, *rest} & _COMPLETION:
            from dred.cli.launch import complete

            complete([word for word in rest if "=" in word], list(COMMANDS))
            return 0
        if command not in COMMANDS:
            raise DredError(f"unknown command {command}: choose from {', '.join(COMMANDS)}")
        from dred.cli.launch import launch

        launch(command, rest)
    except DredError as error:
        say(f"error: {error}")
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        say(
            "error: "
            f"{f'{Path(error.filename)}: ' if error.filename else ''}{error.strerror or error}"
        )
        return 1
    except MemoryError:
        say("error: out of memory: use fewer environments, or a smaller batch or dataset")
        return 1
    except KeyboardInterrupt:
        say("Interrupted")
        return 130
    return 0
