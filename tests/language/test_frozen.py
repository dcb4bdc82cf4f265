"""Frozen layers through oneDNN, against torch's own."""

import copy

import pytest
import torch
from torch import nn

from dred.language.models import frozen


@pytest.mark.skipif(not frozen.AVAILABLE, reason="this torch has no oneDNN")
@pytest.mark.parametrize("shape", [(5, 7), (3, 4, 7), (0, 7)])
def test_outputs_and_gradients_equal_torchs(monkeypatch, shape):
    monkeypatch.setattr(frozen, "PAYS", True)
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Linear(7, 9), nn.Linear(9, 20), nn.Linear(20, 3, bias=False))
    plain[::2].requires_grad_(False)
    frozen.speed_up(tuned := copy.deepcopy(plain))
    inputs, direction = torch.randn(shape, requires_grad=True), torch.randn(*shape[:-1], 3)
    found = []
    for net in (tuned, plain):
        out = net(inputs)
        found.append([out, *torch.autograd.grad(out, [inputs, *net[1].parameters()], direction)])
    assert ("_Product" in found[0][0].grad_fn.name()) == bool(shape[0])
    torch.testing.assert_close(*found)
