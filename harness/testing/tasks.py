"""Checks a task or a suite by loading its corpora. Those that a user must bring are not loaded."""

from functools import partial

from ..api.context import QuietContext
from ..corpus.cards import read_card
from ..corpus.dataset import load_dataset
from ..corpus.suite_cards import read_suite
from ..multirun.suite_runs import plan_suite
from ..planning.registry import Registry, RegistryEntry
from ..planning.request import Request, resolve_task
from ..planning.runtime import Runtime
from .processes import require_same_in_new_process
from .verdicts import Checks, require


def _hashes(request: Request) -> list[bytes]:
    _, _, card = resolve_task(request, Registry(request.plugins))
    dataset = load_dataset(card, (), False, QuietContext("cpu"))
    return [bytes.fromhex(dataset.corpus_hash()), bytes.fromhex(dataset.split_hash())]


def _hash_bytes(request: Request) -> list[int]:
    return list(b"".join(_hashes(request)))


def _loads_alike(request: Request) -> None:
    first, second = _hashes(request), _hashes(request)
    require(first[0] == second[0], "a second load gives other texts or outcomes")
    require(first[1] == second[1], "a second load gives another split")
    require_same_in_new_process(list(b"".join(first)), partial(_hash_bytes, request), "the corpus and its split")


def task_checks(entry: RegistryEntry, registry: Registry, request: Request) -> Checks:
    path = entry.factory()()
    corpora = [name for name, fields in read_card(path).corpora.items() if not fields.get("how_to_get")]
    asked = {name: request.model_copy(update={"task": entry.name, "data": name}) for name in corpora}
    return {"the card": partial(read_card, path)} | {
        f"the corpus {name}": partial(_loads_alike, asked[name]) for name in corpora
    }


def suite_checks(entry: RegistryEntry, registry: Registry, request: Request) -> Checks:
    def plan() -> None:
        # A plain run of any suite needs an encoder, so the check uses a head that reads no text.
        asked = request.model_copy(update={"head": "mean"})
        plan_suite(read_suite(path), asked, Runtime(registry, QuietContext("cpu"))).cost(None)

    path = entry.factory()()
    return {"the card": partial(read_suite, path), "its tasks": plan}
