"""Whether the model errs more, or in one direction, for some groups of people."""

from typing import Any

import pandas as pd

from harness import Analysis, Figure, Findings, Inference, Run, Series, Table, Units

from .options import SubgroupOptions
from .regression import correlation, mse

# Smaller groups say little, and their names could single people out.
SMALLEST = 10
MOST_LEVELS = 5


class Subgroups(Analysis[SubgroupOptions]):
    def check(self, units: Units) -> None:
        for name in self.options.by:
            units.covariate(name)

    def analyse(self, run: Run) -> Findings:
        rows, left_out, everyone = [], 0, Inference.of(run.predictions)
        for name in self.options.by:
            groups = _groups(run.units.covariate(name).iloc[run.predictions.index])
            for group, frame in run.predictions.groupby(groups, observed=True):
                if frame["author"].nunique() < SMALLEST:
                    left_out += len(frame)
                else:
                    inference = Inference.of(frame, corrected=everyone.corrected)
                    rows.append([f"{name} {group}", len(frame), *_errors(frame, inference, bool(run.classes))])
        measure = "error rate" if run.classes else "MSE"
        columns = {"group": "", "n": ""} | dict.fromkeys((measure, "low", "high"), "#.4g")
        if not run.classes:
            columns |= dict.fromkeys(("bias", "bias low", "bias high"), "+#.3g") | {"r": ".3f"}
        note = (
            f"A lower {measure} is better, and ideally all groups have the same. Low and high bound a 95% interval "
            f"({everyone.method('t interval')})."
            + ("" if run.classes else " Bias is predicted less observed, and ideally 0.")
        )
        if left_out:
            note += f" Groups of fewer than {SMALLEST} people are not shown ({left_out} units)."
        table = Table(name="subgroups", title="Error by subgroup", columns=columns, rows=rows, note=note)
        x, y, low, high = ([row[at] for row in rows] for at in (0, 2, 3, 4))
        series = [Series(label=f"{measure}, with its 95% interval", x=x, y=y, low=low, high=high, style="points")]
        figure = Figure(
            name=table.name,
            title=table.title,
            x_label="",
            y_label=measure,
            series=series,
            note="Lower is better. Groups whose intervals lie apart are not served equally well.",
        )
        return Findings(tables=[table], figures=[figure] if rows else [])


def _groups(values: pd.Series) -> pd.Series:
    """A number with many values is cut into thirds."""
    if values.dtype != float:
        return values.fillna("unknown")
    if values.nunique() <= MOST_LEVELS:
        return values.map("{:g}".format, na_action="ignore").fillna("unknown")
    lower, upper = values.quantile([1 / 3, 2 / 3], interpolation="lower")
    names = [f"up to {lower:g}", f"over {lower:g} to {upper:g}", f"over {upper:g}", "unknown"]
    codes = ((values > lower).astype(int) + (values > upper)).where(values.notna(), 3)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(names)), values.index)


def _errors(frame: pd.DataFrame, inference: Inference, classes: bool) -> list[Any]:
    if classes:
        wrong = (frame["predicted"] != frame["observed"]).to_numpy(float)
        return [min(max(figure, 0), 1) for figure in inference.mean(wrong)]
    bias = inference.mean((frame["predicted"] - frame["observed"]).to_numpy())
    return [*mse(frame, inference).values(), *bias, correlation(frame, inference)["value"]]
