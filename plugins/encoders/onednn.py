"""Speeds up a model on AMD CPUs that have AVX-512, by giving its matrix products to the oneDNN library.

On those CPUs torch's default library, Intel's MKL, reaches only half the speed that the processor is capable of.
"""

from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn

# oneDNN compiles a kernel for each shape of input. A layer that is narrower than this does not repay that time.
MIN_WIDTH = 256


def multiply_with_onednn(model: nn.Module) -> None:
    """Make the model's wide float32 linear layers use oneDNN, if this CPU gains by it.

    Use this only on a frozen model, because these products have no gradient.
    """
    if not (_is_amd_with_avx512() and _onednn_agrees_with_torch()):
        return
    for layer in model.modules():
        if (
            type(layer) is nn.Linear
            and layer.weight.is_cpu
            and layer.weight.dtype == torch.float32
            and layer.in_features >= MIN_WIDTH
        ):
            vars(layer)["forward"] = partial(_onednn_linear, weight=layer.weight, bias=layer.bias)


def _onednn_linear(states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Compute what `nn.functional.linear` does. The last three arguments ask for no activation function."""
    return cast(Tensor, torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], ""))


def _is_amd_with_avx512() -> bool:
    """Say whether this is such a CPU. With an older torch, which cannot describe the CPU, the answer is no."""
    cpu: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(cpu.get("avx512_f") and cpu.get("cpu_name", "").startswith("AMD"))


def _onednn_agrees_with_torch() -> bool:
    """Try the operator on a small example. It is private to torch's compiler, so a torch may lack it or change it."""
    example = torch.arange(6.0).view(2, 3), torch.arange(12.0).view(4, 3), torch.arange(4.0)
    try:
        return torch.equal(_onednn_linear(*example), nn.functional.linear(*example))
    except (AttributeError, RuntimeError):
        return False
