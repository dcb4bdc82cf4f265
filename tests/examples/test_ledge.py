"""The example of a plug-in."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest
from helpers import ROOT

from dred import check_domain


@pytest.mark.slow
def test_the_example_plugin_installs_trains_and_is_evaluated(cli, monkeypatch, tmp_path):
    shutil.copytree(ROOT / "examples/ledge", "source")
    install = [
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target=site",
        "./source",
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    with monkeypatch.context() as installed:
        installed.syspath_prepend(tmp_path / "site")
        from dred_ledge import Ledge

        check_domain(Ledge())
        cli("train domain=ledge method=plr updates=60 student.ppo.lr=0.02")
        cli("eval datasets=test,validation gif=[0]")
        assert pd.read_csv("results/model.csv")["solved"].mean() > 0.9
        assert "needs a domain that is Editable" in cli.fails("train domain=ledge method=accel")
        assert "no default VAE" in cli.fails("train domain=ledge method=vae_dred")
    assert "install the plug-in" in cli.fails("eval")
