"""Fill Numba's cache with the kernels that most tests use."""

import tempfile
from contextlib import chdir

import dred

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        dred.train(method="el_dred", preset="smoke", updates=2, threads=1)
