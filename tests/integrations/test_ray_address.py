"""Which Ray `share` turns to. None is started or contacted here."""

import os

import pytest

import dred

ray = pytest.importorskip("ray")


@pytest.fixture
def asked(monkeypatch):
    """Grows by each address given to Ray, and whether a new Ray would listen beyond loopback."""
    calls = []

    def init(address, **_):
        calls.append((address, os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0"))
        raise ConnectionError("no answer")

    monkeypatch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", raising=False)
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "init", init)
    return calls


@pytest.mark.parametrize("address", ["127.0.0.1:6379", "auto"])
def test_a_named_cluster_is_joined_and_no_local_one_takes_its_place(asked, monkeypatch, address):
    monkeypatch.setenv("RAY_ADDRESS", address)
    with pytest.raises(dred.DredError, match=f"^cannot join RAY_ADDRESS={address}: no answer$"):
        dred.integrations.ray.share(dred.Curriculum(levels=range(4)))
    assert asked == [(address, True)]


@pytest.mark.parametrize("address", ["", "local"])
def test_otherwise_ray_stays_on_this_machine(asked, monkeypatch, address):
    monkeypatch.setenv("RAY_ADDRESS", address)
    with pytest.raises(ConnectionError):
        dred.integrations.ray.share(dred.Curriculum(levels=range(4)))
    assert asked == [("local", False)]
