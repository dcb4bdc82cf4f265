import numpy as np
import pandas as pd
import pytest

import dred
from dred.evaluation.fidelity import fidelity

POLES = "domain=gym domain.env=CartPole-v1 domain.apply=builtins.print dataset.path=table.csv"


@pytest.fixture
def table(cli, rng):
    """300 training rows of every kind of column."""
    cause, kind = rng.normal(size=400), rng.integers(0, 3, 400)
    table = pd.DataFrame(
        {
            "narrow": rng.normal(9.81, 0.02, 400),
            "skewed": np.exp(0.8 * cause),
            "peaks": 5 * kind + rng.normal(size=400) / 2,
            "count": rng.poisson(20 * np.exp(cause / 3)),
            "constant": 0.3,
            "category": np.array([0.5, 2.25, 7])[kind],
            "twin": 0.95 * cause + 0.31 * rng.normal(size=400),
            "cause": cause,
        }
    )
    table.assign(split=["train"] * 300 + ["test"] * 100).to_csv("table.csv", index=False)
    return table[:300]


def test_samples_keep_every_kind_of_column(cli, table):
    cli(f"sample {POLES} n=5000 out=new.csv")
    assert "poor" not in cli.err
    new, varying = pd.read_csv("new.csv"), table.columns.drop("constant")
    spread = table[varying].std()
    assert ((new.mean() - table.mean())[varying].abs() < 0.1 * spread).all()
    assert (new[varying].std() / spread).between(0.85, 1.15).all()
    assert (new[varying].corr() - table[varying].corr()).abs().max().max() < 0.1
    assert set(new["constant"]) == {0.3}
    assert set(new["category"]) == {0.5, 2.25, 7}
    assert new["count"].dtype == int
    assert new["peaks"].between(2, 3).mean() < 0.02
    assert len(new.round(9).merge(table.round(9))) < 0.05 * len(new)


def test_a_poor_generator_is_called_so_when_fitted_and_when_used(cli, table):
    cli(f"pretrain {POLES} vae=vector vae.training.epochs=1 n=60 pretrained_root=.")
    assert "is a poor generator: a" in cli.err
    cli(f"sample {POLES} vae=vector vae.training.epochs=1 n=1 out=new.csv pretrained_root=.")
    assert "a correlation is off by" in cli.err


def test_fidelity_tells_real_levels_from_others(rng):
    domain = dred.CaveEscape()
    real, more = domain.random_levels(300, rng), domain.random_levels(300, rng)
    alike, unlike = (
        fidelity(domain, made, real, real) for made in (more, domain.simple_levels(300, rng))
    )
    assert alike["classifier_auc"] == pytest.approx(0.5, abs=0.07)
    assert alike["marginals"] < 0.15 < 0.9 < min(unlike["marginals"], unlike["classifier_auc"])
    assert (
        fidelity(domain, dred.Levels.concatenate([real[:10], more[:30]]), real, real)["copies"]
        == 0.25
    )
