"""The `subgroups` analysis, which shows whether the model errs more, or in one direction, for some groups of people."""

from typing import Any

import pandas as pd

from harness import Analysis, Figure, Findings, Inference, Run, Series, Table, Units

from .options import SubgroupOptions
from .regression import correlation, mse

# The card's sentences for the methods paragraph, in __init__.py, state these two numbers.
# A group of fewer people is hidden, because it says little and its name could single people out.
FEWEST_PEOPLE = 10
# A numeric covariate with more distinct values is cut into thirds.
MOST_LEVELS = 5


class Subgroups(Analysis[SubgroupOptions]):
    """Report the held-out error in each group that a covariate defines, such as each gender."""

    def check(self, units: Units) -> None:
        """Ask for each covariate, which raises `UserError` if the corpus lacks it."""
        for name in self.options.by:
            units.covariate(name)

    def analyse(self, run: Run) -> Findings:
        """Return a table with a row for each group that is large enough, and a figure of their errors."""
        overall = Inference.of(run.predictions)
        rows, hidden_units = [], 0
        for name in self.options.by:
            groups = _group_names(run.units.covariate(name).iloc[run.predictions.index])
            for group, frame in run.predictions.groupby(groups, observed=True):
                if frame["author"].nunique() < FEWEST_PEOPLE:
                    hidden_units += len(frame)
                else:
                    inference = Inference.of(frame, corrected=overall.corrected)
                    cells = _error_rate(frame, inference) if run.classes else _mse_bias_and_r(frame, inference)
                    rows.append([f"{name} {group}", len(frame), *cells])
        measure, textbook = ("error rate", "Wilson's interval") if run.classes else ("MSE", "t interval")
        columns = {"group": "", "n": ""} | dict.fromkeys((measure, "low", "high"), "#.4g")
        note = (
            f"A lower {measure} is better, and ideally all groups have the same. Low and high bound a 95% interval "
            f"({overall.method(textbook)})."
        )
        if not run.classes:
            columns |= dict.fromkeys(("bias", "bias low", "bias high"), "+#.3g") | {"r": ".3f"}
            note += " Bias is predicted less observed, and ideally 0."
        if hidden_units:
            note += f" Groups of fewer than {FEWEST_PEOPLE} people are not shown ({hidden_units} units)."
        table = Table(name="subgroups", title="Error by subgroup", columns=columns, rows=rows, note=note)
        x, y, low, high = (table.to_frame()[heading].tolist() for heading in ("group", measure, "low", "high"))
        figure = Figure(
            name=table.name,
            title=table.title,
            x_label="",
            y_label=measure,
            series=[Series(label=f"{measure}, with its 95% interval", x=x, y=y, low=low, high=high, style="points")],
            note="Lower is better. Groups whose intervals lie apart are not served equally well.",
        )
        return Findings(tables=[table], figures=[figure] if rows else [])


def _group_names(values: pd.Series) -> pd.Series:
    """Name each unit's group after its value of a covariate, or after the third in which that value lies."""
    if values.dtype != float:
        return values.fillna("unknown")
    if values.nunique() <= MOST_LEVELS:
        return values.map("{:g}".format, na_action="ignore").fillna("unknown")
    lower, upper = values.quantile([1 / 3, 2 / 3], interpolation="lower")
    names = [f"up to {lower:g}", f"over {lower:g} to {upper:g}", f"over {upper:g}", "unknown"]
    codes = ((values > lower).astype(int) + (values > upper)).where(values.notna(), names.index("unknown"))
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(names)), values.index)


def _error_rate(frame: pd.DataFrame, inference: Inference) -> list[Any]:
    """Return the share of wrong classes, and the two ends of its confidence interval."""
    return list(inference.share((frame["predicted"] != frame["observed"]).to_numpy()))


def _mse_bias_and_r(frame: pd.DataFrame, inference: Inference) -> list[Any]:
    """Return the MSE and the mean signed error, each with the two ends of its confidence interval, and then r."""
    bias = inference.mean((frame["predicted"] - frame["observed"]).to_numpy())
    return [*mse(frame, inference), *bias, correlation(frame, inference).value]
