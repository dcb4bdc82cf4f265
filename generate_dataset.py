"""`python -m generate_dataset` is `dred generate`."""

import sys

from dred.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["generate", *sys.argv[1:]]))
