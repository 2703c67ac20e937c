"""Messages -> windows of tokens -> padded inputs. No token is lost, and none of a user's is a control token."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers.models import Unigram

from harness import UserError

from .accelerator import to_device

PROBES = ["  Hello,  wörld!\n今日は \U0001f614 ", "don't </s> [SEP] <pad> <|endoftext|>", "", "word " * 600]


@dataclass(frozen=True)
class Windows:
    tokens: NDArray[Any]
    """Every message's tokens, end to end, without special ones."""
    messages: NDArray[Any]
    """The message of each window."""
    starts: NDArray[Any]
    lengths: NDArray[Any]


class Windower:
    def __init__(self, tokenizer: Any, window: int, prefix: str, check_highest: Callable[[int], None]) -> None:
        self.window, self.unknown = window, tokenizer.unk_token_id
        self._tokenizer, self._prefix, self._check_highest = tokenizer, prefix, check_highest
        self._pad = tokenizer.pad_token_id or 0
        probe = tokenizer("a", return_special_tokens_mask=True)
        body = np.flatnonzero(np.array(probe["special_tokens_mask"]) == 0)
        self._before, self._after = int(body[0]), len(probe["input_ids"]) - int(body[-1]) - 1
        self.specials = self._before + self._after
        self._frames = {name: np.array(probe[name]) for name in ("input_ids", "token_type_ids") if name in probe}
        self.has_start_token = self._before > 0
        _hide_special_pieces(tokenizer)
        # The library's wrapper converts each encoding in Python, and holds the interpreter that the model needs.
        self._direct = False
        expected = self._ids(PROBES)
        self._direct = hasattr(getattr(tokenizer, "backend_tokenizer", None), "encode_batch_fast")
        self._direct = self._direct and self._ids(PROBES) == expected
        # Its closing space belongs to the word that follows.
        (self._opening,) = self._ids([prefix.rstrip()])
        if 2 * len(self._opening) > window - self.specials:
            raise UserError(f"The prefix has {len(self._opening)} tokens: over half of the window of {window}.")

    def cut(self, messages: Sequence[str]) -> Windows:
        # "replace" is for lone surrogates, which tokenizers refuse.
        texts = [message.encode(errors="replace").decode() if message.strip() else "" for message in messages]
        room = self.window - self.specials
        ids = self._ids([text and self._prefix + text for text in texts])
        if self._opening:
            ids = [self._reopened(row, room) for row in ids]
        sizes = np.array([len(row) for row in ids], int)
        tokens = np.fromiter(chain.from_iterable(ids), np.int64, sizes.sum())
        self._check_highest(int(tokens.max(initial=self._frames["input_ids"].max())))
        counts = -(-sizes // room)
        owners = np.repeat(np.arange(len(ids)), counts)
        offsets = (np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]) * room
        return Windows(
            tokens=tokens,
            messages=owners,
            starts=(np.cumsum(sizes) - sizes)[owners] + offsets,
            lengths=np.minimum(sizes[owners] - offsets, room),
        )

    def _ids(self, texts: list[str]) -> list[list[int]]:
        if self._direct:
            return [
                own.ids for own in self._tokenizer.backend_tokenizer.encode_batch_fast(texts, add_special_tokens=False)
            ]
        flags = {"return_attention_mask": False, "return_token_type_ids": False, "verbose": False}
        return list(self._tokenizer(texts, add_special_tokens=False, **flags)["input_ids"]) if texts else []

    def _reopened(self, ids: list[int], room: int) -> list[int]:
        """With the prefix again wherever a further window will start."""
        step = room - len(self._opening)
        return [
            *ids[:room],
            *chain.from_iterable(self._opening + ids[at : at + step] for at in range(room, len(ids), step)),
        ]

    def beginnings(self, messages: Sequence[str]) -> tuple[Windows, NDArray[Any]]:
        """One window for each message, and whether it leaves any of the message out."""
        windows = self.cut(messages)
        owners, first = np.unique(windows.messages, return_index=True)
        starts, lengths = np.zeros((2, len(messages)), int)
        starts[owners], lengths[owners] = windows.starts[first], windows.lengths[first]
        was_cut = np.bincount(windows.messages, minlength=len(messages)) > 1
        return Windows(windows.tokens, np.arange(len(messages)), starts, lengths), was_cut

    def inputs(self, windows: Windows, rows: NDArray[Any], device: torch.device) -> tuple[dict[str, Any], Any]:
        """The model's arguments for those windows, and the mask of their own tokens.

        Padding goes on the right for every model: on the left it would shift absolute positions.
        """
        lengths = windows.lengths[rows, None]
        place = np.arange(lengths.max() + self.specials) - self._before
        body = (place >= 0) & (place < lengths)
        arrays = {"attention_mask": (place < lengths + self._after).astype(np.int64)}
        for name, frame in self._frames.items():
            array = np.full(body.shape, self._pad if name == "input_ids" else frame[self._before])
            array[:, : self._before] = frame[: self._before]
            closing = lengths + self._before + np.arange(self._after)
            np.put_along_axis(array, closing, frame[len(frame) - self._after :], axis=1)
            arrays[name] = array
        arrays["input_ids"][body] = windows.tokens[(windows.starts[rows, None] + place)[body]]
        return {name: to_device(array, device) for name, array in arrays.items()}, to_device(body, device)

    def body_of(self, length: int) -> slice:
        """Where a window's own tokens lie, if it has no padding."""
        return slice(self._before, self._before + length)


def _hide_special_pieces(tokenizer: Any) -> None:
    """Unigram vocabularies (ALBERT, XLNet, T5) hold `<pad>` as a piece, which split_special_tokens misses."""
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None or not isinstance(backend.model, Unigram):
        return
    model, special = json.loads(backend.to_str())["model"], set(tokenizer.all_special_tokens)
    # Spaces are replaced before text reaches the vocabulary, so a piece with one never matches.
    pieces = [(f" {piece}" if piece in special else piece, score) for piece, score in model["vocab"]]
    backend.model = Unigram(pieces, model["unk_id"], model["byte_fallback"])
