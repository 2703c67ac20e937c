"""A finished suite as tables."""

from collections.abc import Mapping

from ..api.findings import Difference, Table
from ..results.suite_record import SuiteRecord

SCORE = (
    "A task's score is Pearson's r between people's predicted and observed scores: 1 is perfect, and 0 is no better "
    "than a constant. The overall r is their mean, with each corpus counting once."
)
SIGNED = "+.4f"


def suite_facts(record: SuiteRecord) -> dict[str, str]:
    overall = record.overall
    return {
        "method": record.method,
        "overall r": f"{overall.value:.4f}, with a 95% interval of {overall.low:.4f} to {overall.high:.4f}",
    }


def suite_tables(record: SuiteRecord) -> list[Table]:
    tasks = Table(
        name="tasks",
        title="Each task",
        columns={"task": "", "corpus": "", "people": ",", "r": ".4f", "95% low": ".4f", "95% high": ".4f"},
        rows=[[name, own.corpus, own.tested, own.r.value, own.r.low, own.r.high] for name, own in record.tasks.items()],
        note=SCORE,
    )
    return [tasks, *filter(None, [record.standings])]


def differences_table(reference: str, score: float, differences: Mapping[str, Difference], method: str) -> Table:
    return Table(
        name="overall",
        title=f"Against {reference} (overall r {score:.4f}), on the same people",
        columns={"run": "", "overall r": ".4f"}
        | dict.fromkeys(("difference", "95% low", "95% high"), SIGNED)
        | {"p": "#.3g", "Holm p": "#.3g", "detectable": ".4f"},
        rows=[
            [label, own.score, own.value, own.low, own.high, own.p, own.holm_p, own.detectable]
            for label, own in differences.items()
        ],
        note=f"Two-sided paired test ({method}). A positive difference favours the row. Detectable is the smallest "
        "true difference that it had 80% power to find, before Holm's correction, which is over this table.",
    )
