"""Loads a sentence-transformers model, finds which of its modules read a text, and refuses one that lacks weights."""

import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from sentence_transformers import SentenceTransformer, SentenceTransformerModelCardData
from sentence_transformers.sentence_transformer.modules import Transformer
from sentence_transformers.util import batch_to_device
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.utils import logging

from harness import UserError

from .checkpoint import Checkpoint, sentence_modules
from .loading import NEEDS_REMOTE_CODE, NO_HUB_KERNELS, loading, refuse_missing_weights
from .onednn import multiply_with_onednn

# These are the library's names for plain text, and for text that goes through a chat template.
TEXT_MODALITIES = ("text", "message")
# The model reads this text once, to show which of its modules and weights a text's vector depends on.
PROBE = "The bus was late."
_recording_lock = threading.Lock()


class CheckedSentenceModel(NamedTuple):
    """A frozen sentence-transformers model in float32.

    Attributes:
        model: The `SentenceTransformer`.
        used_modules: Its modules, at any depth, that a text passes through, in the order in which each finishes. A
            model with a router has others too, for other tasks or for images.
        width: The size of its vectors.
    """

    model: Any
    used_modules: list[nn.Module]
    width: int


def load(checkpoint: Checkpoint, device: str) -> CheckedSentenceModel:
    """Load a model onto the device. One that needs its own code, or lacks a weight that it uses, is a `UserError`."""
    source = checkpoint.source
    modules = sentence_modules(source, checkpoint.revision)
    # Some releases of the library run a local folder's code without being allowed to, so that is checked here first.
    if not all(module.get("type", "").startswith("sentence_transformers.") for module in modules):
        raise UserError(NEEDS_REMOTE_CODE.format(source))
    logging.disable_progress_bar()
    with loading(source), _recording_missing_weights() as missing_by_network:
        model = SentenceTransformer(
            source,
            device=device,
            revision=checkpoint.revision,
            trust_remote_code=False,
            # Some releases of the library ask the hub for any optional file that a folder lacks.
            local_files_only=checkpoint.revision is None,
            model_kwargs={"dtype": torch.float32, **NO_HUB_KERNELS},
            # The library would otherwise look the name up on the hub for a model card, even if it is a folder's name.
            model_card_data=SentenceTransformerModelCardData(local_files_only=True),
        ).eval()
    _read_only_text(model)
    with loading(source), torch.enable_grad():
        vector, used_modules = _run_probe(model, device)
        lacking = {network: _used_by(vector, network, missing) for network, missing in missing_by_network.items()}
    for network, names in lacking.items():
        refuse_missing_weights(source, network.config, names)
    multiply_with_onednn(model)
    return CheckedSentenceModel(model.requires_grad_(False), used_modules, len(vector[: model.truncate_dim]))


@contextmanager
def _recording_missing_weights() -> Iterator[dict[Any, list[str]]]:
    """Yield a dictionary that gets each transformer that is loaded in the block, with the weights that it lacks.

    transformers gives that list only to the caller of `from_pretrained`, and sentence-transformers does not ask for it.
    So that method is wrapped while the block runs. The library's other modules refuse missing weights themselves.
    """
    missing_by_network: dict[Any, list[str]] = {}
    library_class: Any = PreTrainedModel
    with _recording_lock:
        original = vars(library_class)["from_pretrained"]

        def from_pretrained(cls: type, /, *arguments: Any, output_loading_info: bool = False, **keywords: Any) -> Any:
            network, report = original.__func__(cls, *arguments, output_loading_info=True, **keywords)
            missing_by_network[network] = list(report["missing_keys"])
            return (network, report) if output_loading_info else network

        library_class.from_pretrained = classmethod(from_pretrained)
        try:
            yield missing_by_network
        finally:
            library_class.from_pretrained = original


def _run_probe(model: Any, device: str) -> tuple[Tensor, list[nn.Module]]:
    """Return the model's vector for `PROBE`, and the modules that ran, in the order in which they finished."""
    used_modules: list[nn.Module] = []
    with ExitStack() as hooks:
        for module in model.modules():
            hooks.enter_context(module.register_forward_hook(lambda module, *_: used_modules.append(module)))
        return model(batch_to_device(model.preprocess([PROBE]), device))["sentence_embedding"][0], used_modules


def _used_by(vector: Tensor, network: nn.Module, missing: list[str]) -> list[str]:
    """Return those of a network's `missing` weights that `vector` depends on, which leaves out an unused pooler.

    Weights whose names differ only in their numbers count as one kind, because another text may take another of a
    mixture's experts.
    """

    def kind_of(name: str) -> str:
        return re.sub(r"\d+", "", name)

    kinds = set(map(kind_of, missing))
    weights = {name: weight for name, weight in network.named_parameters() if kind_of(name) in kinds}
    # A missing buffer or frozen weight has no gradient that could show it to be unused, so it counts as used.
    traced = {name: weight for name, weight in weights.items() if weight.requires_grad}
    if not traced:
        return missing
    gradients = torch.autograd.grad(vector.sum(), list(traced.values()), retain_graph=True, allow_unused=True)
    used_kinds = {kind_of(name) for name, gradient in zip(traced, gradients, strict=True) if gradient is not None}
    return [name for name in missing if name not in traced or kind_of(name) in used_kinds]


def _read_only_text(model: Any) -> None:
    """Make a model that also reads images, sound or video take every message for text.

    The library would fetch or open a message that looks like the address or the path of such a file, but only if the
    model lists that kind of input. Each transformer has the list in two places.
    """
    for module in model.modules():
        if isinstance(module, Transformer):
            module.modality_config = {
                modality: entry for modality, entry in module.modality_config.items() if modality in TEXT_MODALITIES
            }
            module.input_formatter.supported_modalities = list(module.modality_config)
