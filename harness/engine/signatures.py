"""Makes a run's signature, which is the hash by which a finished run is recognised and need not be made again."""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from typing import Any

from pydantic_core import to_jsonable_python

from ..api.corpora import DESCRIPTIONS
from ..api.option_files import option_file_hashes
from ..api.options import public_values
from ..api.units import find_covariates
from ..base.names import PACKAGE, digest
from ..base.withheld_addresses import with_hashed_addresses
from ..code_hashes.run_code import code_hashes, personbench_hash
from ..code_hashes.values import ValueHash
from ..corpus.predictions import OutsidePredictions
from ..features.encoding import Features
from ..planning.inline import INLINE_PACKAGE, files_of
from ..planning.plan import Plan, ScoringPlan

# Each look-up parses the package's metadata, which would be a fifth of a small run's time.
version = cache(metadata.version)


def signature(plan: Plan, features: Mapping[str, Features]) -> str:
    """Hash all that decides a run's result. A stored run that has the same signature need not be made again."""
    return digest(
        [
            _scoring_signature(plan),
            [(name, of_set.store.key) for name, of_set in features.items()],
            [(name, table.checksum) for name, table in plan.tables.items()],
            *([plan.saved.record.checksum, plan.request.other_scale] if plan.saved else []),
        ]
    )


def outside_signature(plan: ScoringPlan, name: str, predictions: OutsidePredictions) -> str:
    """Hash all that decides the result of a run whose predictions were made elsewhere, by the system `name`."""
    return digest([_scoring_signature(plan), name, predictions.checksum])


def _scoring_signature(plan: ScoringPlan) -> str:
    """Hash what every run has: its corpus, its folds, and its plugins with their options and their code."""
    dataset = plan.dataset
    plugins = [(plugin.entry.name, plugin.entry.version, public_values(plugin.options)) for plugin in plan.plugins]
    return digest(
        [
            version(PACKAGE),
            personbench_hash(),
            plan.task.name,
            plan.task.version,
            with_hashed_addresses(
                dataset.card.model_dump(mode="json", exclude={"messages", "outcomes", "folder", *DESCRIPTIONS})
            ),
            dataset.corpus_hash(),
            dataset.ratings_hash(),
            dataset.table.drop(columns="spool_row").to_csv(),
            _covariate_facts(plan),
            # A record also says who was left out, and what was odd about the corpus.
            [dataset.flow, list(dataset.corpus.warnings), int(dataset.texts.blank_messages)],
            [[rows.tolist() for rows in (fold.train, fold.test, fold.inner)] for fold in dataset.folds],
            with_hashed_addresses(to_jsonable_python(plugins)),
            # The key of the store covers the files that an encoder's options name.
            [
                option_file_hashes(plugin.options, plugin.entry.factory())
                for plugin in plan.plugins
                if plugin.entry.kind != "encoder"
            ],
            _hashes_of_outside_code(plan),
            plan.request.controls,
            plan.request.seed,
            plan.request.splits,
        ]
    )


def _covariate_facts(plan: ScoringPlan) -> list[str]:
    """Return what stands in a signature for the covariates that the run reads.

    This package's plugins ask for theirs when they are checked, before the first signature is made. Another plugin
    may ask for any covariate at any time, so the whole table's checksum stands for what it reads.
    """
    covariates = plan.dataset.reading.covariates
    all_are_known = all(plugin.entry.package == PACKAGE for plugin in plan.plugins)
    names = sorted(covariates.asked) if all_are_known else find_covariates(covariates, plan.request.controls)
    cells = covariates[names].iloc[plan.dataset.spool_rows].to_csv(index=False)
    return [cells] if all_are_known else [cells, covariates.source.checksum]


def _hashes_of_outside_code(plan: ScoringPlan) -> list[Any]:
    """Hash the code of the run's loader and of each of its plugins, whether installed, a file or inline."""
    pieces: list[Any] = list(files_of(plan.request.plugins))
    if loader := plan.dataset.card.loader:
        pieces += [loader, pkgutil.resolve_name(loader)]
    inline = []
    for plugin in plan.plugins:
        entry, card = plugin.entry, plugin.entry.card
        # With workers, this machine may be unable to import the encoder.
        factory = card.factory if entry.kind == "encoder" else entry.factory()
        pieces += filter(None, [entry.module, card.factory, factory, card.options])
        if entry.package == INLINE_PACKAGE:
            # An inline card may hold values that no file shows, such as the arguments of a partial function.
            inline.append([ValueHash(factory).hex, sorted(card.needs), sorted(card.provides)])
    return [*code_hashes(pieces), *inline]
