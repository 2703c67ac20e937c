from pathlib import Path

import numpy as np
import pandas as pd

import harness
from harness.results import per_unit, spreadsheet


def test_a_large_frame_reads_back_exactly(monkeypatch):
    monkeypatch.setattr(spreadsheet, "CELLS_PER_CHUNK", 30)
    random = np.random.default_rng(0)
    numbers = random.normal(size=(40, 5)) * 10.0 ** random.integers(-30, 30, (40, 5))
    numbers[3], numbers[30, 2] = 2, np.inf
    frame = pd.DataFrame(numbers, columns=["=a", *"bcde"])
    frame.insert(0, "id", ["007", "=1", 'a,"b', *map(str, range(16)), "two\nlines", *map(str, range(20))])
    Path("frame.csv").write_bytes(b"".join(spreadsheet.csv_chunks(frame)))
    assert spreadsheet.read_csv(Path("frame.csv")).to_dict("list") == frame.to_dict("list")
    assert "'=1," in Path("frame.csv").read_text()


def test_large_findings_are_read_only_when_asked_for_and_outlast_an_analysis(tables, tiny, monkeypatch):
    pd.merge(*tables).to_csv("people.csv")
    live = harness.run(messages="people.csv", outcome="score", encoder=tiny, analyses=["influence"], out="run")
    monkeypatch.setattr(per_unit, "LARGE_BYTES", 0)
    result = harness.analyse("run", "calibration")
    assert "likely mislabelled" in harness.report(result, show_text=True).read_text().lower()
    assert isinstance(result.per_unit.data["influence_pairs_fold0"], Path)
    assert result.per_unit["influence_pairs_fold0"].to_dict("list") == live.per_unit["influence_pairs_fold0"].to_dict(
        "list"
    )
