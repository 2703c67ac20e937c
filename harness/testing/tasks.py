"""Checks a task or a suite by loading its corpora. A restricted corpus, which the user must bring, is left out."""

from functools import partial

from ..corpus.cards import read_card
from ..corpus.dataset import load_dataset
from ..corpus.suite_cards import read_suite
from ..multirun.suite_runs import plan_suite
from ..planning.registry import RegistryEntry
from ..planning.request import Request, resolve_task
from ..planning.runtime import Runtime
from .processes import require_same_in_new_process
from .verdicts import Checks, Inconclusive, require


def task_checks(entry: RegistryEntry, request: Request, runtime: Runtime) -> Checks:
    """Return the checks of a task: its card can be read, and each corpus loads the same every time."""

    def loads_alike(corpus: str) -> None:
        asked = request.model_copy(update={"task": entry.name, "data": corpus})
        first, second = _hashes(asked, runtime), _hashes(asked, runtime)
        require(first[0] == second[0], "a second load gives other texts or outcomes")
        require(first[1] == second[1], "a second load gives another split")
        require_same_in_new_process(first, partial(_hashes, asked), "the corpus and its split")

    path = entry.factory()()
    corpora = [name for name, fields in read_card(path).corpora.items() if not fields.get("how_to_get")]
    return {"the card": partial(read_card, path)} | {
        f"the corpus {name}": partial(loads_alike, name) for name in corpora
    }


def _hashes(request: Request, runtime: Runtime | None = None) -> list[list[int]]:
    """Load a corpus, and return the hashes of its contents and of its split, as numbers that can be subtracted.

    A new process passes no runtime, and one is made for it.
    """
    runtime = runtime or Runtime.quiet(request.plugins)
    _, _, card = resolve_task(request, runtime.registry)
    dataset = load_dataset(card, (), False, runtime.context)
    return [list(bytes.fromhex(hex_digest)) for hex_digest in (dataset.corpus_hash(), dataset.split_hash())]


def suite_checks(entry: RegistryEntry, request: Request, runtime: Runtime) -> Checks:
    """Return the checks of a suite: its card can be read, and its tasks load and predict scores."""

    def plan_tasks() -> None:
        # The suite's own head may need an encoder, so the plan uses the simplest head that needs none.
        heads = [head for head in runtime.registry.of_kind("head") if set(head.card.needs) <= {"regression"}]
        if not heads:
            raise Inconclusive("every installed head for scores needs an encoder")
        simplest = min(heads, key=lambda head: len(head.card.options.model_fields))
        plan_suite(read_suite(path), request.model_copy(update={"head": simplest.name}), runtime).cost(None)

    path = entry.factory()()
    return {"the card": partial(read_suite, path), "its tasks": plan_tasks}
