"""Choosing a device, and seeding torch."""

import pytest
import torch

from dred import DredError
from dred.nn.devices import choose_device, seeded


def test_a_gpu_that_cannot_compute_is_passed_over(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device("auto") == "cpu"
    assert "the GPU cannot be used" in capsys.readouterr().err
    with pytest.raises(DredError, match="use device=cpu"):
        choose_device("cuda")


def test_a_seed_gives_torchs_own_stream():
    with seeded(7):
        drawn = torch.rand(3)
    assert torch.equal(drawn, torch.rand(3, generator=torch.Generator().manual_seed(7)))
