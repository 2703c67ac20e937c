from pathlib import Path

import pytest
from scipy.stats import ttest_rel

import harness
from support import bench, bench_json, refusal

TABLES_ONLY = """
import harness
class TablesOnly(harness.Comparison):
    def compare(self, predictions):
        rows = [[label, 0.01 * at, 0.02 * at] for at, label in enumerate(predictions)][:0:-1]
        columns = {"run": "", "p": "", "Holm p": ""}
        return harness.Findings(tables=[harness.Table(name="t", title="", columns=columns, rows=rows)])
@harness.hookimpl
def register_analyses():
    yield harness.Plugin("tables-only", "", TablesOnly, needs=["comparison"])
"""


@pytest.fixture
def run(tiny, tables):
    given = {"messages": tables[0], "outcomes": tables[1], "outcome": "score", "encoder": tiny}
    return lambda **changes: harness.run(**given | changes)


def test_compare(run, tables):
    first, second = run(out="a"), run(head="mean", encoder=None, out="b")
    (row,) = bench_json("compare", "a", "b")["paired_t"]
    assert row["difference"] == pytest.approx(second.metrics["mse"].value - first.metrics["mse"].value)
    assert row["p"] < 0.05
    assert "variance doubled" in bench("compare", "a", "b").stdout
    plain = bench_json("compare", "a", "b", "--set", "paired-t.corrected=false")
    errors = [(one.predictions["predicted"] - one.predictions["observed"]) ** 2 for one in (second, first)]
    assert plain["paired_t"][0]["p"] == pytest.approx(ttest_rel(*errors).pvalue)
    assert "too many differences" in plain["notes"][0]
    assert row["detectable"] == pytest.approx(2**0.5 * plain["paired_t"][0]["detectable"])
    run(options={"corpus.split_seed": 1}, out="reseeded")
    assert "different folds" in refusal("compare", "a", "reseeded")
    run(outcomes=tables[1][:50], out="fewer")
    run(outcome="age", out="other")
    assert "different people" in refusal("compare", "a", "fewer")
    assert "different outcomes" in refusal("compare", "a", "other")
    assert "not a run's folder" in refusal("compare", "a", "absent")
    assert "two runs" in refusal("compare", "a")


def test_python_gets_the_same_as_typed_values(run):
    first, second = run(out="a"), run(head="mean", encoder=None, out="b")
    (row,) = bench_json("compare", "a", "b")["paired_t"]
    for given in ({"ridge": first, "mean": second}, {"ridge": "a", "mean": Path("b")}):
        ((label, difference),) = harness.compare(given).differences.items()
        assert (label, difference.value, difference.p, difference.holm_p) == (
            "mean",
            row["difference"],
            row["p"],
            row["Holm p"],
        )
    absolute = harness.compare({"ridge": first, "mean": second}, options={"paired-t.errors": "absolute"})
    assert absolute.differences["mean"].value < difference.value
    with pytest.raises(harness.UserError, match="no plugin called 'ridge'"):
        harness.compare({"ridge": first, "mean": second}, options={"ridge.alphas": 1})
    assert harness.compare([first, second]).differences["mean"] == difference
    with pytest.raises(harness.UserError, match="Give the runs in a list, or by label"):
        harness.compare(first)


def test_a_comparison_that_gives_only_tables_is_shown_but_not_read(run):
    Path("mine.py").write_text(TABLES_ONLY)
    result = run(head="mean", encoder=None)
    findings = harness.compare(dict.fromkeys("abc", result), analyses=["tables-only"], plugins=["mine.py"])
    assert (len(findings.tables[0].rows), findings.differences) == (2, {})
