"""`python -m train` is `dred train`."""

import sys

from dred.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
