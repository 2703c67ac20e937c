"""`harness.suite` and `harness.suites`, which are `bench suite` with and without a suite's name."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal, overload

from ..api.context import log
from ..corpus.suite_cards import SuiteCard
from ..leaderboard.among_published import standings_among_published
from ..leaderboard.folder import ROOT
from ..multirun.runner import describe_cost
from ..multirun.saving import prepare_summary_folder, save_summary
from ..multirun.suite_runs import find_suite, installed_suites, plan_suite, summarise_suite
from ..planning.request import Request
from ..results.suite_record import SuiteResult
from .start import Out, output_path, public, start


@overload
def suite(
    name: str | Path,
    *,
    data: str | None = ...,
    encoder: str | Path | Sequence[str | Path] | None = ...,
    layers: str | int | Sequence[int] | None = ...,
    head: str | None = ...,
    options: Mapping[str, Any] | None = ...,
    seed: int = ...,
    device: str = ...,
    cluster: Any = ...,
    workers: int | None = ...,
    plugins: Sequence[Any] = ...,
    leaderboards: str | Path = ...,
    out: Out = ...,
    dry_run: Literal[True],
) -> dict[str, Any]: ...
@overload
def suite(
    name: str | Path,
    *,
    data: str | None = ...,
    encoder: str | Path | Sequence[str | Path] | None = ...,
    layers: str | int | Sequence[int] | None = ...,
    head: str | None = ...,
    options: Mapping[str, Any] | None = ...,
    seed: int = ...,
    device: str = ...,
    cluster: Any = ...,
    workers: int | None = ...,
    plugins: Sequence[Any] = ...,
    leaderboards: str | Path = ...,
    out: Out = ...,
    dry_run: Literal[False] = ...,
) -> SuiteResult: ...
@public
def suite(
    name: str | Path,
    *,
    data: str | None = None,
    encoder: str | Path | Sequence[str | Path] | None = None,
    layers: str | int | Sequence[int] | None = None,
    head: str | None = None,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
    cluster: Any = None,
    workers: int | None = None,
    plugins: Sequence[Any] = (),
    leaderboards: str | Path = ROOT,
    out: Out = None,
    dry_run: bool = False,
) -> SuiteResult | dict[str, Any]:
    """Run one method on every task of a suite, and rank it among the published methods.

    Args:
        name: The name of an installed suite, or the path of a suite's file.
        data: Another corpus of every task, such as "sample".
        encoder: As for `run`.
        layers: As for `run`. The default is the suite's.
        head: As for `run`. The default is the suite's.
        options: As for `run`. They take the place of the suite's own options of the same name.
        seed: As for `run`.
        device: As for `run`.
        cluster: As for `run`.
        workers: As for `run`.
        plugins: As for `run`.
        leaderboards: A folder of leaderboards whose entries count as published, beside the installed ones.
        out: The folder to save the suite in, or `True` for a new one under `runs/`. Runs that have finished there
            are reused. By default no folder is written.
        dry_run: Whether to check the data, count the work that is left, and stop.

    Returns:
        A `SuiteResult`. For a dry run, a dict with the numbers of `runs` to fit and of `finished_runs`, and the
        `messages`, `words`, `tokens` and `store_bytes` to encode.

    Raises:
        UserError: The suite, its data or the arguments cannot be used.

    Example:
        >>> harness.suite("english", data="sample", head="mean", dry_run=True)["finished_runs"]
        0
    """
    request = Request.of(
        data=data, encoder=encoder, layers=layers, head=head, options=options, seed=seed, device=device, plugins=plugins
    )
    with start(request, cluster, workers) as runtime:
        card = find_suite(str(name), runtime.registry)
        runner = plan_suite(card, request, runtime)
        folder = output_path(out, lambda: runner.summary_folder_name("suite", card.name))
        cost = runner.cost(folder)
        if dry_run:
            return asdict(cost)
        prepare_summary_folder(folder, runner.inputs())
        log.info("%s: %s", card.name, describe_cost(cost))
        result = summarise_suite(card, runner, runner.execute(folder))
    standings = standings_among_published(card, result, Path(leaderboards), runtime.registry)
    record = result.record.model_copy(update={"standings": standings})
    return save_summary(replace(result, record=record), folder)


@public
def suites(plugins: Sequence[Any] = ()) -> dict[str, list[str]]:
    """List the installed suites.

    Args:
        plugins: As for `run`.

    Returns:
        The names of each suite's tasks, by the suite's name.
    """
    return {card.name: [member.task for member in card.tasks] for card in suite_cards(plugins)}


def suite_cards(plugins: Sequence[Any]) -> list[SuiteCard]:
    """Read the card of each installed suite."""
    with start(Request.of(plugins=plugins)) as runtime:
        return installed_suites(runtime.registry)
