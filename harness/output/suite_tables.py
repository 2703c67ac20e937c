"""Makes the tables of a finished suite, and of a comparison of suites."""

from collections.abc import Mapping

from ..api.findings import Difference, Table
from ..results.suite_record import SuiteRecord

OVERALL_R_NOTE = (
    "A task's score is Pearson's r between people's predicted and observed scores: 1 is perfect, and 0 is no better "
    "than a constant. The overall r is their mean, with each corpus counting once."
)


def suite_facts(record: SuiteRecord) -> dict[str, str]:
    """State a suite's method and its overall score."""
    overall = record.overall
    interval = "" if overall.low is None else f", with a 95% interval of {overall.low:.4f} to {overall.high:.4f}"
    return {"method": record.method, "overall r": f"{overall.value:.4f}{interval}"}


def suite_tables(record: SuiteRecord) -> list[Table]:
    """Return the table of a suite's tasks, and that of its rank among the published methods if it has one."""
    tasks = Table(
        name="tasks",
        title="Each task",
        columns={"task": "", "corpus": "", "people": ",", "r": ".4f", "95% low": ".4f", "95% high": ".4f"},
        rows=[
            [name, task.corpus, task.tested, task.r.value, task.r.low, task.r.high]
            for name, task in record.tasks.items()
        ],
        note=OVERALL_R_NOTE,
    )
    return [tasks, *filter(None, [record.standings])]


def differences_table(reference: str, score: float, differences: Mapping[str, Difference], method: str) -> Table:
    """Make a table of other suites' differences from `reference`, whose overall r is `score`.

    `method` names the test that gave the differences.
    """
    return Table(
        name="overall",
        title=f"Against {reference} (overall r {score:.4f}), on the same people",
        columns={"run": "", "overall r": ".4f"}
        | dict.fromkeys(("difference", "95% low", "95% high"), "+.4f")
        | {"p": "#.3g", "Holm p": "#.3g", "detectable": ".4f"},
        rows=[
            [label, gap.score, gap.value, gap.low, gap.high, gap.p, gap.holm_p, gap.detectable]
            for label, gap in differences.items()
        ],
        note=f"Two-sided paired test ({method}). A positive difference favours the row. Detectable is the smallest "
        "true difference that it had 80% power to find, before Holm's correction, which is over this table.",
    )
