"""Several runs of one method, each in a folder of its name: one model, one pass of encoding, and no run made twice."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..api.context import Context
from ..api.tokens import count_words
from ..base.errors import UserError
from ..base.files import private_folder
from ..base.names import digest, slug
from ..base.plugin_errors import plugin_errors
from ..engine.fit import backend_for
from ..engine.job import Job
from ..engine.recording import signature
from ..features.cluster import WorkerPool
from ..features.encoding import Features
from ..features.shards import JoinedTexts
from ..planning.plan import Plan
from ..results.folder import Result
from ..saved_models.saving import ModelSaver


@dataclass(frozen=True, kw_only=True)
class Cost:
    """Of what is still to do."""

    runs: int
    messages: int = 0
    words: int = 0
    tokens: int | None = None
    store_bytes: int | None = None


class Series:
    def __init__(self, plans: Mapping[str, tuple[Plan, Context]], context: Context, pool: WorkerPool | None) -> None:
        self._context, self._local = context, pool is None
        self.first, _ = next(iter(plans.values()))
        self._backend = backend_for(self.first.head, self.first.encoder, self.first.request, context, pool)
        self.jobs = {name: Job(plan, own, backend=self._backend) for name, (plan, own) in plans.items()}
        self.folders = _folder_names(list(plans))

    def folder_name(self, *names: str) -> str:
        method = [part.name for part in (self.first.encoder, self.first.head) if part]
        signatures = [signature(job.plan, job.features) for job in self.jobs.values()]
        return "_".join([*map(slug, [*names, *method]), digest(signatures)[:8]])

    def finished_in(self, out: Path | None) -> dict[str, Result]:
        found = {name: out and job.finished_in(out / self.folders[name]) for name, job in self.jobs.items()}
        return {name: result for name, result in found.items() if result}

    def cost(self, out: Path | None) -> Cost:
        left = self._unfinished(self.finished_in(out))
        features = self._features(left)
        if features is None:
            return Cost(runs=len(left))
        units = messages = words = tokens = 0
        for unit in features.unencoded():
            units, messages, words = units + 1, messages + len(unit), words + sum(map(count_words, unit))
            # With workers, this machine may not have the model at all.
            if self._local:
                with plugin_errors(features.backend.title):
                    tokens += features.encoder.count_tokens(unit)
        layers, width = features.known_shape
        size = 4 * units * layers * width if isinstance(layers, int) and isinstance(width, int) else None
        return Cost(runs=len(left), messages=messages, words=words, tokens=tokens or None, store_bytes=size)

    def execute(self, out: Path | None, models: Path | None = None) -> dict[str, Result]:
        """With `models`, each run saves its own under that folder."""
        folders = {name: out / own if out else None for name, own in self.folders.items()}
        savers = self.savers(out, models) if models else {}
        if out:
            private_folder(out)
        results = {} if savers else self.finished_in(out)
        left = self._unfinished(results)
        if features := self._features(left):
            left[0].fitter.encode(features)
        with self._context.progress("Runs", len(left)):
            for name, job in self.jobs.items():
                if name not in results:
                    results[name] = (savers[name].execute() if savers else job.execute(folders[name])).result_or_raise()
                    self._context.advance()
        return {name: results[name] for name in self.jobs}

    def savers(self, out: Path | None, models: Path) -> dict[str, ModelSaver]:
        if out and out.resolve().is_relative_to(models.resolve()):
            raise UserError("Runs hold ids and labels, so they cannot lie in the models' folder.")
        return {
            name: ModelSaver(job, models / self.folders[name], out and out / self.folders[name], self._context)
            for name, job in self.jobs.items()
        }

    def _unfinished(self, finished: Mapping[str, Result]) -> list[Job]:
        return [job for name, job in self.jobs.items() if name not in finished]

    def _features(self, jobs: list[Job]) -> Features | None:
        if not (jobs and self._backend and self.first.pooled):
            return None
        texts = JoinedTexts([(job.plan.dataset.texts, job.plan.dataset.spool_rows) for job in jobs])
        return Features(self._backend, texts, np.arange(len(texts.keys)))


def _folder_names(names: list[str]) -> dict[str, str]:
    """Apart on any file system, and from the folders of tables and figures beside them."""
    taken = ["tables", "figures", *(slug(name).casefold() for name in names)]
    return {
        name: slug(name) + (f"_{digest(name)[:6]}" if taken.count(slug(name).casefold()) > 1 else "") for name in names
    }
