"""A sentence-transformers model: its own prompt, tokenising, pooling and projection, in our batches."""

import copy
import threading
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import batch_to_device
from transformers import PreTrainedTokenizerBase
from transformers.utils import logging

from harness import Context, UserError

from ..streams import stream_copy
from .batches import BatchRunner
from .checkpoint import Checkpoint
from .loading import loading, needs_remote_code, refuse_missing_weights, refuse_unembedded
from .onednn import multiply_with_onednn
from .options import SentenceOptions
from .pieces import Cutter, Piece

USUAL_WIDTH = 768


class SentenceModel:
    def __init__(self, checkpoint: Checkpoint, options: SentenceOptions, context: Context) -> None:
        self._source, self._context, self._device = checkpoint.source, context, torch.device(context.device)
        self._model = model = _load(checkpoint, context.device)
        self._prompt = model.prompts.get(model.default_prompt_name) if options.prefix is None else options.prefix
        self._config = getattr(model.transformers_model, "config", None)
        self._tokenising = threading.Lock()
        self._runner = BatchRunner(
            self._device, getattr(self._config, "hidden_size", USUAL_WIDTH), options.batch_tokens
        )
        tokenizer = getattr(model, "tokenizer", None)
        # Static embeddings have a tokenizer of another kind, and no window. A copy, since the model's truncates.
        self._tokenizer = copy.deepcopy(tokenizer) if isinstance(tokenizer, PreTrainedTokenizerBase) else None
        self._window = model.max_seq_length if self._tokenizer else None
        self._specials = (
            self._inputs(["a"])["input_ids"].shape[1] - self._measure(["a"])[0].tokens if self._window else 0
        )
        self.cutter = Cutter(self._measure, (self._window or np.inf) - self._specials)

    def facts(self) -> dict[str, Any]:
        parameters = sum(weight.numel() for weight in self._model.parameters())
        return {"parameters": parameters, "window": self._window, "dtype": "float32"}

    def embed(self, texts: list[str]) -> NDArray[Any]:
        """A text that was cut is the mean of its pieces, weighted by their tokens."""
        cut = self.cutter.cut(texts)
        pieces = [piece for own in cut for piece in own]
        tokens, done = np.array([max(piece.tokens, 1) for piece in pieces]), []
        for rows, vectors in self._runner.run(partial(self._forward, pieces), tokens + self._specials):
            done.append((rows, vectors))
            self._context.advance(0, tokens=int(tokens[rows].sum()))
        order = np.argsort(np.concatenate([rows for rows, _ in done]))
        weighted = torch.cat([vectors for _, vectors in done]).cpu().numpy()[order] * tokens[:, None]
        starts = np.cumsum([0, *map(len, cut[:-1])])
        return np.asarray(np.add.reduceat(weighted, starts) / np.add.reduceat(tokens, starts)[:, None])

    def _forward(self, pieces: list[Piece], rows: NDArray[Any]) -> torch.Tensor:
        inputs = batch_to_device(self._inputs([pieces[row].text for row in rows]), self._device)
        vectors: torch.Tensor = stream_copy(self._model)(inputs)["sentence_embedding"][:, : self._model.truncate_dim]
        return vectors.float()

    def _inputs(self, texts: list[str]) -> Any:
        with self._tokenising:
            return self._model.preprocess(texts, prompt=self._prompt)

    def _measure(self, texts: list[str]) -> list[Piece]:
        if self._tokenizer is None:
            return [Piece(text, len(text.split()), 0) for text in texts]
        prompted = [(self._prompt or "") + text for text in texts]
        ids = self._tokenizer(prompted, add_special_tokens=False, truncation=False, verbose=False)["input_ids"]
        refuse_unembedded(self._source, self._config, self._tokenizer, max(max(own, default=0) for own in ids))
        unknown = self._tokenizer.unk_token_id
        return [Piece(text, len(own), own.count(unknown)) for text, own in zip(texts, ids, strict=True)]


def _load(checkpoint: Checkpoint, device: str) -> Any:
    source, modules = checkpoint.source, checkpoint.modules()
    # Some releases of the library run a local folder's code unasked.
    if not all(module.get("type", "").startswith("sentence_transformers.") for module in modules):
        raise UserError(needs_remote_code(source))
    logging.disable_progress_bar()
    where: dict[str, Any] = {"revision": checkpoint.revision, "trust_remote_code": False}
    with loading(source):
        random = torch.get_rng_state()
        model = SentenceTransformer(source, device=device, model_kwargs={"dtype": torch.float32}, **where)
        network = model.transformers_model
        # The library does not tell of missing weights, but only they, or a projection, draw random numbers.
        if network is not None and not torch.equal(random, torch.get_rng_state()):
            subfolder = modules[0]["path"] if modules else ""
            _, report = type(network).from_pretrained(
                source, subfolder=subfolder, config=network.config, output_loading_info=True, **where
            )
            refuse_missing_weights(source, network.config, report["missing_keys"])
    multiply_with_onednn(model)
    return model.eval().requires_grad_(False)
