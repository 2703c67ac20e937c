"""The `layer-choices` and `layer-search` analyses, which show what a search over an encoder's layers found."""

from collections import Counter
from itertools import groupby
from math import comb
from typing import Any

from harness import Analysis, Figure, Findings, Inference, Options, Run, Series, Table, Trial

from .wording import SIGNIFICANCE_LEVEL

BEST_SHOWN = 10
WORSE_MARK = "\N{DOWNWARDS ARROW}"


class LayerChoices(Analysis[Options]):
    """Count how many of the outer folds chose each layer, which shows how stable the search is."""

    def analyse(self, run: Run) -> Findings:
        """Return the table of counts, or nothing for a run with a single test split."""
        by_fold = [fit.training.layers for fit in run.fits]
        if len(by_fold) == 1:
            return Findings()
        chosen = Counter(layer for layers in by_fold for layer in layers)
        chosen_first = Counter(layers[0] for layers in by_fold)
        table = Table(
            name="layer_choices",
            title=f"How often each layer is chosen, in {len(by_fold)} outer folds",
            columns={"layer": "", "chosen": "", "chosen first": ""},
            rows=[[layer, chosen[layer], chosen_first[layer]] for layer in sorted(chosen)],
            note="Each outer fold searches anew, so these count folds. A layer that all of them choose is a stable "
            "choice; scattered choices mean that the layers differ by little more than noise.",
        )
        return Findings(tables=[table])


class LayerSearch(Analysis[Options]):
    """Show one search in detail: the best candidates of each step, and the error of each layer alone."""

    def analyse(self, run: Run) -> Findings:
        """Describe the run's search. Under cross-validation each fold had one, so search once more, on everyone."""
        cross_validated = len(run.folds) > 1
        selection = (run.refit(run.everyone) if cross_validated else run.fits[0]).selection
        assert selection is not None
        loss = "log loss" if run.classes else "MSE"
        scope = "Descriptive: one search on everyone." if cross_validated else "The search on the training people."
        steps = [list(trials) for _, trials in groupby(selection.trace, lambda trial: trial.step)]
        table = Table(
            name="layer_search",
            title=f"The {BEST_SHOWN} best candidates of each step",
            columns={
                "step": "",
                "rank": "",
                "layers": "",
                f"CV {loss}": "#.5g",
                "p": "#.3g",
                "Holm p": "#.3g",
                "": "",
                "plain p": "#.3g",
            },
            rows=[row for trials in steps for row in _ranked_rows(trials)[:BEST_SHOWN]],
            note=f"{scope} Each step tries every remaining layer beside those already chosen, and keeps the one with "
            f"the lowest cross-validated (CV) {loss}; lower is better, and 0 is perfect. {WORSE_MARK} marks p < .05 in "
            "a paired t-test against the step's best, which allows for the training people that folds share; the plain "
            "p does not. Holm's correction is over every pair of a step's candidates, since its best was picked on "
            "the same people.",
        )
        # The first step tries each layer alone.
        series = Series(
            label="one layer",
            x=[trial.layers[0] for trial in steps[0]],
            y=[trial.loss for trial in steps[0]],
            low=[trial.loss - (trial.standard_error or 0) for trial in steps[0]],
            high=[trial.loss + (trial.standard_error or 0) for trial in steps[0]],
        )
        figure = Figure(
            name="layer_errors",
            title="Cross-validated error by layer",
            x_label="layer",
            y_label=f"cross-validated {loss}",
            series=[series],
            note=f"{scope} Each layer is used alone. Lower is better, and 0 is perfect. The band is one standard "
            "error over the folds.",
        )
        return Findings(tables=[table], figures=[figure], search=selection.trace)


def _ranked_rows(trials: list[Trial]) -> list[list[Any]]:
    """Return a table row for each of one step's trials, best first, with its p-values against the best."""
    best, *others = sorted(trials, key=lambda trial: trial.loss)
    p_values = [trial.p if trial.corrected_p is None else trial.corrected_p for trial in others]
    holm_p_values = Inference.holm(p_values, comb(len(trials), 2))
    rows: list[list[Any]] = []
    for trial, p, holm_p in zip([best, *others], [None, *p_values], [None, *holm_p_values], strict=True):
        mark = WORSE_MARK if p is not None and p < SIGNIFICANCE_LEVEL else ""
        rows.append([trial.step, len(rows) + 1, "+".join(map(str, trial.layers)), trial.loss, p, holm_p, mark, trial.p])
    return rows
