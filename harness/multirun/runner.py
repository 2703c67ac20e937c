"""Makes several runs of one method. Several outcomes, suites and studies are all summaries of what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from rich.filesize import decimal

from ..api.corpora import DESCRIPTIONS
from ..api.tokens import count_words
from ..base.errors import UserError
from ..base.names import digest, slug
from ..base.outputs import prepare_folder
from ..base.staging import clear_leftovers
from ..engine.feature_sets import Backends, backends_for
from ..engine.fit import Fitter
from ..engine.job import Job
from ..engine.signatures import signature
from ..features.backends import LocalEncoding, Recipe
from ..features.encoding import Features
from ..features.shards import JoinedTexts
from ..planning.inputs import check_run_folder
from ..planning.plan import Plan, make_plan
from ..planning.request import Request
from ..planning.runtime import Runtime
from ..results.contents import FIGURES, TABLES
from ..results.descriptions import with_descriptions
from ..results.folder import Result
from ..saved_models.external import SavedModelFitter
from ..saved_models.saving import ModelSaver
from .run_warnings import joined_warnings

# The name of a request that has none of its own. Its folder is named after its task and method.
UNNAMED = ""
BYTES_PER_FEATURE = 4


@dataclass(frozen=True, kw_only=True)
class Cost:
    """The work that is still to do: the runs to fit, and the texts that are not yet in the feature store.

    A text counts once for each encoder that has yet to read it.
    """

    runs: int
    finished_runs: int
    messages: int = 0
    words: int = 0
    tokens: int | None = None
    store_bytes: int | None = None
    requests: int | None = None


def describe_cost(cost: Cost) -> str:
    """State the cost of a suite's remaining tasks in a sentence."""
    runs = f"{cost.runs} of {cost.runs + cost.finished_runs} tasks to fit"
    if not cost.messages:
        return f"{runs}, and nothing to encode."
    tokens = f" ({cost.tokens:,} tokens)" if cost.tokens else ""
    size = f", into {decimal(cost.store_bytes)} of stored features" if cost.store_bytes else ""
    requests = f", in about {cost.requests:,} requests to a server" if cost.requests else ""
    return f"{runs}, and {cost.messages:,} texts of {cost.words:,} words{tokens} to encode{requests}{size}."


class Runner:
    """Run named requests that share their encoders and their head.

    Each encoder is loaded once and encodes all their texts in one pass. Each run is saved in a folder of its name,
    and a run that has already finished there is loaded instead of being made again.
    """

    def __init__(
        self, requests: Mapping[str, Request], runtime: Runtime, plan: Callable[[Request, Runtime], Plan] = make_plan
    ) -> None:
        """Plan each request with the function `plan`. No plugin is built until `jobs` is first used."""
        self.plans = {name: plan(request, runtime.for_run(name)) for name, request in requests.items()}
        self.first_plan = next(iter(self.plans.values()))
        # The warnings of an encoder that serves a single run belong in that run's record.
        self._runtime = self.first_plan.runtime if UNNAMED in requests else runtime
        self._backends: dict[Recipe, LocalEncoding] = {}

    @classmethod
    def of_plans(
        cls, plans: Mapping[str, Plan], runtime: Runtime, run_folders: Mapping[str, str] | None = None
    ) -> Self:
        """Make a runner of runs that are planned already. Finished runs have their `run_folders` too."""
        in_order = iter(plans.values())
        runner = cls({name: plan.request for name, plan in plans.items()}, runtime, lambda *_: next(in_order))
        if run_folders:
            runner.run_folders = dict(run_folders)
        return runner

    @cached_property
    def jobs(self) -> dict[str, Job]:
        """Build and check the plugins of each plan."""
        return {
            name: Job(plan, self._backends_of(plan), SavedModelFitter if plan.saved else Fitter)
            for name, plan in self.plans.items()
        }

    @cached_property
    def run_folders(self) -> dict[str, str]:
        """Name each run's folder. The names differ even on a file system that ignores case."""
        # The summary's own tables and figures are saved beside the runs.
        taken = [TABLES, FIGURES, *(slug(name).casefold() for name in self.jobs)]
        folders = {}
        for name, job in self.jobs.items():
            suffix = f"_{digest(name)[:6]}" if taken.count(slug(name).casefold()) > 1 else ""
            folders[name] = job.folder_name() if name == UNNAMED else slug(name) + suffix
        return folders

    def summary_folder_name(self, *prefixes: str) -> str:
        """Name a folder for all these runs, after `prefixes`, the method, and a hash of all that decides them."""
        method = filter(None, [self.first_plan.name_for_folders, self.first_plan.head.name])
        signatures = [signature(job.plan, job.features) for job in self.jobs.values()]
        return "_".join([*map(slug, [*prefixes, *method]), digest(signatures)[:8]])

    def inputs(self) -> list[Path]:
        """List the files that any of the runs reads."""
        return list(dict.fromkeys(path for job in self.jobs.values() for path in job.inputs()))

    def cost(self, out: Path | None) -> Cost:
        """Count the work that `execute(out)` would do."""
        finished = self._finished_in(out)
        unfinished = [job for name, job in self.jobs.items() if name not in finished]
        messages = words = tokens = requests = 0
        sizes = []
        for features in self._joined_features(unfinished):
            units = 0
            for texts in features.unencoded():
                units += 1
                messages += len(texts)
                words += sum(map(count_words, texts))
            # With workers, this machine may not have the model, so it cannot count tokens.
            if units and self._runtime.pool is None:
                tokens += features.backend.count_tokens(features.unencoded())
                requests += features.backend.count_requests(features.unencoded()) or 0
            layers, width = features.known_shape
            sizes.append(units * layers * width if isinstance(layers, int) and isinstance(width, int) else None)
        return Cost(
            runs=len(unfinished),
            finished_runs=len(finished),
            messages=messages,
            words=words,
            tokens=tokens or None,
            requests=requests or None,
            store_bytes=BYTES_PER_FEATURE * sum(filter(None, sizes)) if sizes and None not in sizes else None,
        )

    def execute(self, out: Path | None, models: Path | None = None) -> dict[str, Result]:
        """Return each run's result, by name. With `models`, each run is made anew and saves its model there."""
        savers = self.model_savers(out, models) if models else {}
        if out:
            self._prepare_folders(out)
        results = {} if savers else self._finished_in(out)
        for name, result in results.items():
            for warning in result.record.warnings:
                self.plans[name].runtime.context.warn(warning)
            card = self.plans[name].dataset.card
            results[name] = with_descriptions(result, {field: getattr(card, field) for field in DESCRIPTIONS})
        unfinished = {name: job for name, job in self.jobs.items() if name not in results}
        jobs = list(unfinished.values())
        if len(jobs) > 1 and (features := self._joined_features(jobs)):
            jobs[0].fitter.encode(features)
        context = self._runtime.context
        with context.progress("Runs", len(jobs)):
            for name, job in unfinished.items():
                folder = out and out / self.run_folders[name]
                # Only the result is kept, so that a run's fitted models are freed before the next run starts.
                results[name] = (savers[name].execute() if savers else job.execute(folder)).result_or_raise()
                context.advance()
        # A job has a new plan if it left out units whose texts or answers could not be read.
        self.plans = {name: job.plan for name, job in self.jobs.items()}
        return {name: results[name] for name in self.jobs}

    def model_savers(self, out: Path | None, models: Path) -> dict[str, ModelSaver]:
        """Check that each run's model can be saved in a folder of its name under `models`, and return the savers."""
        if out and out.resolve().is_relative_to(models.resolve()):
            raise UserError("Runs hold ids and labels, so they cannot lie in the models' folder.")
        return {
            name: ModelSaver(self.jobs[name], models / folder, out and out / folder)
            for name, folder in self.run_folders.items()
        }

    def warnings(self, results: Mapping[str, Result]) -> list[str]:
        """List each of the runs' warnings once. One that not all of them gave follows the names of those that did."""
        by_run = {name: result.record.warnings for name, result in results.items()}
        return joined_warnings(self._runtime.context.warnings, by_run)

    def _backends_of(self, plan: Plan) -> Backends:
        """Return what runs each of a plan's encoders. Plans share that unless they differ in it, as by a question."""
        made = backends_for(plan.head, plan.encoders, plan.request, self._runtime)
        return {name: self._backends.setdefault(backend.recipe, backend) for name, backend in made.items()}

    def _prepare_folders(self, out: Path) -> None:
        """Check every run's folder before the first run starts, and clear what a killed command left there."""
        inputs = self.inputs()
        for name in self.run_folders.values():
            check_run_folder(out / name, inputs)
            clear_leftovers(out / name)
        prepare_folder(out)

    def _finished_in(self, out: Path | None) -> dict[str, Result]:
        """Load the runs that have already finished under `out`, by name."""
        found = {name: out and job.finished_in(out / self.run_folders[name]) for name, job in self.jobs.items()}
        return {name: result for name, result in found.items() if result}

    def _joined_features(self, jobs: list[Job]) -> list[Features]:
        """Return each encoder's features of all these jobs' units together, if their head reads stored features."""
        joined = []
        for backend in self._backends.values() if self.first_plan.pooled else ():
            users = [job for job in jobs if any(of_set.backend is backend for of_set in job.features.values())]
            if users:
                texts = JoinedTexts([(job.plan.dataset.texts, job.plan.dataset.spool_rows) for job in users])
                joined.append(Features(backend, texts, np.arange(len(texts.keys))))
        return joined
