"""Matrix products by oneDNN, on the CPUs where torch's default, Intel's MKL, reaches half their rate."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

# oneDNN compiles a kernel for each shape, and a narrower layer does not repay that.
LEAST_WIDTH = 256


def multiply_with_onednn(model: nn.Module) -> None:
    """For a frozen model: these products have no gradient."""
    if not (_is_amd_with_avx512() and _gives_torchs_product()):
        return
    for layer in model.modules():
        if type(layer) is nn.Linear and _suits(layer.weight):
            vars(layer)["forward"] = partial(_product, weight=layer.weight, bias=layer.bias)


def _suits(weight: Tensor) -> bool:
    return weight.is_cpu and weight.dtype == torch.float32 and weight.shape[1] >= LEAST_WIDTH


def _product(states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    product: Tensor = torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")
    return product


def _is_amd_with_avx512() -> bool:
    cpu: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()  # an older torch cannot say
    return bool(cpu.get("avx512_f") and cpu.get("cpu_name", "").startswith("AMD"))


def _gives_torchs_product() -> bool:
    """The operator serves torch's compiler, so a build may lack it and a release may change it."""
    states, weight, bias = torch.arange(6.0).view(2, 3), torch.arange(12.0).view(4, 3), torch.arange(4.0)
    try:
        return torch.equal(_product(states, weight, bias), nn.functional.linear(states, weight, bias))
    except (AttributeError, RuntimeError):
        return False
