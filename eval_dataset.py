"""`python -m eval_dataset` is `dred eval`."""

import sys

from dred.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["eval", *sys.argv[1:]]))
