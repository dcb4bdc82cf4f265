"""Linear layers that do not learn, through oneDNN where torch's BLAS leaves AVX-512 unused."""

from typing import Any

import torch
from torch import Tensor, nn

from dred.nn.kernels.simd import FEATURES, IS_AMD

PAYS = IS_AMD and "+avx512f" in FEATURES
AVAILABLE = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    out: Tensor = torch.ops.mkldnn._linear_pointwise(
        inputs.contiguous(), weight, bias, "none", [], ""
    )
    return out


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(weight)
        return _product(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, *d_outs: Tensor) -> tuple[Tensor | None, ...]:
        return _product(d_outs[0], ctx.saved_tensors[0].T, None), None, None


class Linear(nn.Linear):
    """Is torch's own wherever its weights need a gradient, or anything is not float32 on a CPU."""

    def forward(self, input: Tensor) -> Tensor:
        learns = torch.is_grad_enabled() and any(p.requires_grad for p in self.parameters())
        is_plain = input.is_cpu and input.dtype == self.weight.dtype == torch.float32
        if learns or not (is_plain and input.numel()) or torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        return _Product.apply(input, self.weight, self.bias)


def speed_up(net: nn.Module) -> None:
    for module in net.modules() if PAYS and AVAILABLE else ():
        if type(module) is nn.Linear:
            module.__class__ = Linear
