"""Loads and runs a sentence-transformers model.

The model keeps its own prompt, tokenizer, pooling and projection. Only the batching is personbench's, and the handling
of a long text, which the library would truncate.
"""

import copy
import threading
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from sentence_transformers import SentenceTransformer, SentenceTransformerModelCardData
from sentence_transformers.sentence_transformer.modules import Transformer
from sentence_transformers.util import batch_to_device
from transformers import PreTrainedTokenizerBase
from transformers.utils import logging

from harness import Context, UserError

from ..streams import stream_copy
from .batches import BatchRunner
from .checkpoint import Checkpoint, sentence_modules
from .loading import NEEDS_REMOTE_CODE, NO_HUB_KERNELS, loading, refuse_missing_weights, refuse_unembedded
from .onednn import multiply_with_onednn
from .options import SentenceOptions
from .pieces import Cutter, Piece

# Batches are sized for this width if the model states none.
USUAL_WIDTH = 768
# These are the library's names for plain text, and for text that goes through a chat template.
TEXT_MODALITIES = ("text", "message")


class SentenceModel:
    """A sentence-transformers model on the context's device. The constructor loads it.

    Attributes:
        cutter: Cuts texts into pieces that fit the model's window, and counts their tokens.
    """

    def __init__(self, checkpoint: Checkpoint, options: SentenceOptions, context: Context) -> None:
        self._source, self._context = checkpoint.source, context
        self._model = model = _load(checkpoint, context.device)
        self._prompt = model.prompts.get(model.default_prompt_name) if options.prefix is None else options.prefix
        self._config = getattr(model.transformers_model, "config", None)
        self._tokenizer_lock = threading.Lock()
        self._runner = BatchRunner(
            torch.device(context.device), getattr(self._config, "hidden_size", USUAL_WIDTH), options.batch_tokens
        )
        tokenizer = getattr(model, "tokenizer", None)
        # Tokens are counted with a copy, because the model sets its tokenizer to truncate. A model of static
        # embeddings has another kind of tokenizer, which is not used here, and has no window.
        self._tokenizer = copy.deepcopy(tokenizer) if isinstance(tokenizer, PreTrainedTokenizerBase) else None
        self._window = model.max_seq_length if self._tokenizer else None
        # The number of special tokens around a text is the model's input length minus the text's tokens.
        self._specials = (
            self._inputs(["a"])["input_ids"].shape[1] - self._measure(["a"])[0].tokens if self._window else 0
        )
        self.cutter = Cutter(self._measure, room=(self._window or np.inf) - self._specials)

    def facts(self) -> dict[str, Any]:
        """Return the model's number of parameters, its window and its number type."""
        return {
            "parameters": sum(weight.numel() for weight in self._model.parameters()),
            "window": self._window,
            "dtype": "float32",
        }

    def embed(self, texts: list[str]) -> np.ndarray:
        """Return `[text, width]`. A text that had to be cut gets the mean of its pieces, weighted by their tokens."""
        pieces_by_text = self.cutter.cut(texts)
        pieces = [piece for text_pieces in pieces_by_text for piece in text_pieces]
        tokens = np.array([max(piece.tokens, 1) for piece in pieces])
        batches = []
        for rows, vectors in self._runner.run(partial(self._embed_batch, pieces), tokens + self._specials):
            batches.append((rows, vectors))
            # `MessageEncoder` moves the progress bar. This only reports the tokens, for the speed that it shows.
            self._context.advance(0, tokens=int(tokens[rows].sum()))
        # The batches are sorted by length, so the vectors have to be put back in the pieces' order.
        order = np.argsort(np.concatenate([rows for rows, _ in batches]))
        weighted = torch.cat([vectors for _, vectors in batches]).cpu().numpy()[order] * tokens[:, None]
        first_pieces = np.cumsum([0, *map(len, pieces_by_text[:-1])])
        return np.asarray(np.add.reduceat(weighted, first_pieces) / np.add.reduceat(tokens, first_pieces)[:, None])

    def _embed_batch(self, pieces: list[Piece], rows: np.ndarray) -> torch.Tensor:
        """Run the model on the pieces at `rows`, and keep as many dimensions as the model's settings ask for."""
        inputs = batch_to_device(self._inputs([pieces[row].text for row in rows]), self._context.device)
        vectors = stream_copy(self._model)(inputs)["sentence_embedding"]
        return cast(torch.Tensor, vectors[:, : self._model.truncate_dim].float())

    def _inputs(self, texts: list[str]) -> Any:
        """Prompt and tokenise texts as the model does. Only one thread at a time may use its tokenizer."""
        with self._tokenizer_lock:
            return self._model.preprocess(texts, prompt=self._prompt)

    def _measure(self, texts: list[str]) -> list[Piece]:
        """Count each text's tokens with the prompt's. Without a tokenizer from transformers, count its words."""
        if self._tokenizer is None:
            return [Piece(text, len(text.split()), 0) for text in texts]
        prompted = [(self._prompt or "") + text for text in texts]
        id_lists = self._tokenizer(prompted, add_special_tokens=False, truncation=False, verbose=False)["input_ids"]
        refuse_unembedded(self._source, self._config, self._tokenizer, max(max(ids, default=0) for ids in id_lists))
        unknown_id = self._tokenizer.unk_token_id
        return [Piece(text, len(ids), ids.count(unknown_id)) for text, ids in zip(texts, id_lists, strict=True)]


def _load(checkpoint: Checkpoint, device: str) -> Any:
    """Load a frozen model in float32. One that needs its own code or lacks weights is a `UserError`."""
    source = checkpoint.source
    modules = sentence_modules(source, checkpoint.revision)
    # Some releases of the library run a local folder's code without being allowed to, so that is checked here first.
    if not all(module.get("type", "").startswith("sentence_transformers.") for module in modules):
        raise UserError(NEEDS_REMOTE_CODE.format(source))
    logging.disable_progress_bar()
    hub_arguments: dict[str, Any] = {"revision": checkpoint.revision, "trust_remote_code": False}
    random_state = torch.get_rng_state()
    with loading(source):
        model = SentenceTransformer(
            source,
            device=device,
            model_kwargs={"dtype": torch.float32, **NO_HUB_KERNELS},
            # The library would otherwise look the name up on the hub for a model card, even if it is a folder's name.
            model_card_data=SentenceTransformerModelCardData(local_files_only=True),
            **hub_arguments,
        )
    network = model.transformers_model
    # The library does not report missing weights. Loading draws random numbers only for those, or for a projection
    # layer. So only if some were drawn is the transformer loaded a second time, to get its report.
    if network is not None and not torch.equal(random_state, torch.get_rng_state()):
        with loading(source):
            _, report = type(network).from_pretrained(
                source,
                subfolder=modules[0]["path"] if modules else "",
                config=network.config,
                output_loading_info=True,
                **NO_HUB_KERNELS,
                **hub_arguments,
            )
        refuse_missing_weights(source, network.config, report["missing_keys"])
    _read_only_text(model)
    multiply_with_onednn(model)
    return model.eval().requires_grad_(False)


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
