"""What a search over layers found, and how steadily."""

from collections import Counter
from itertools import groupby
from math import comb
from typing import Any

from harness import Analysis, Figure, Findings, Inference, Options, Run, Series, Table, Trial

BEST_SHOWN = 10
WORSE = "\u2193"


class LayerChoices(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        chosen = [fit.training.layers for fit in run.fits]
        if len(chosen) == 1:
            return Findings()
        counts, firsts = Counter(layer for own in chosen for layer in own), Counter(own[0] for own in chosen)
        table = Table(
            name="layer_choices",
            title=f"How often each layer is chosen, in {len(chosen)} outer folds",
            columns={"layer": "", "chosen": "", "chosen first": ""},
            rows=[[layer, counts[layer], firsts[layer]] for layer in sorted(counts)],
            note="Each outer fold searches anew, so these count folds. A layer that all of them choose is a stable "
            "choice; scattered choices mean that the layers differ by little more than noise.",
        )
        return Findings(tables=[table])


class LayerSearch(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        descriptive = len(run.folds) > 1
        selection = (run.refit(run.everyone) if descriptive else run.fits[0]).selection
        assert selection is not None
        loss = "log loss" if run.classes else "MSE"
        scope = "Descriptive: one search on everyone." if descriptive else "The search on the training people."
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
            rows=[row for trials in steps for row in _best(trials)],
            note=f"{scope} Each step tries every remaining layer beside those already chosen, and keeps the one with "
            f"the lowest cross-validated (CV) {loss}; lower is better, and 0 is perfect. {WORSE} marks p < .05 in a "
            "paired t-test against the step's best, which allows for the training people that folds share; the plain "
            "p does not. Holm's correction is over every pair of a step's candidates, since its best was picked on "
            "the same people.",
        )
        singles = steps[0]
        series = Series(
            label="one layer",
            x=[trial.layers[0] for trial in singles],
            y=[trial.loss for trial in singles],
            low=[trial.loss - (trial.standard_error or 0) for trial in singles],
            high=[trial.loss + (trial.standard_error or 0) for trial in singles],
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


def _best(trials: list[Trial]) -> list[list[Any]]:
    best, *others = sorted(trials, key=lambda trial: trial.loss)
    p_values = [trial.p if trial.corrected_p is None else trial.corrected_p for trial in others]
    tests = [(None, None), *zip(p_values, Inference.holm(p_values, comb(len(trials), 2)), strict=True)]
    rows = []
    for rank, (trial, (p, holm_p)) in enumerate(zip([best, *others], tests, strict=True), 1):
        mark = WORSE if p is not None and p < 0.05 else ""
        rows.append([trial.step, rank, "+".join(map(str, trial.layers)), trial.loss, p, holm_p, mark, trial.p])
    return rows[:BEST_SHOWN]
