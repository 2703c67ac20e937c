import json
import shutil
from pathlib import Path

import numpy as np

import harness
from core.leaderboard import counted
from core.leaderboard.boards import BOARD, edit
from support import bench, refusal


def test_verify_runs_the_method_again(runs, tiny, models):
    ridge, _, mean = harness.add_to_leaderboard(*runs)
    assert "All 60 predictions agree" in bench("leaderboard", "verify", mean).stdout
    assert "Pass each such folder with --encoder" in refusal("leaderboard", "verify", ridge)
    command = ["leaderboard", "verify", ridge, "--encoder"]
    assert "is verified" in bench(*command, tiny).stdout
    assert "its revision is stated as" in bench(*command, models("bert"), status=1).stdout

    def shifted(entry, by):
        entry["predictions"][7] += by

    spread = np.std(json.loads(ridge.read_text())["predictions"])
    assert spread > 1.2
    edit(lambda entry: shifted(entry, 0.9e-4 * spread), ridge.name)
    bench(*command, tiny)
    edit(lambda entry: (shifted(entry, 1e-4), entry["method"]["encoders"][0].update(parameters=5)), ridge.name)
    said = " ".join(bench(*command, tiny, status=1).stdout.split())
    assert "1 of its 60 predictions differ from the new run's, by up to 0.000" in said
    assert "its size is stated as 5" in said


def test_verify_runs_no_file_that_its_user_did_not_name(runs):
    Path("counted.py").write_text(Path(counted.__file__).read_text())
    (entry,) = harness.add_to_leaderboard(harness.run("mood", encoder="counted", plugins=["counted.py"]))
    assert "needs the file counted.py" in refusal("leaderboard", "verify", entry)
    assert "is verified" in bench("leaderboard", "verify", entry, "--plugin", "counted.py").stdout
    harness.add_to_leaderboard("c")
    edit(lambda entry: entry["method"].update(options={"corpus.loader": "os:abort"}))
    assert "no option of a method" in refusal("leaderboard", "verify", BOARD / "entries/mean.json")


def test_an_option_of_one_folder_follows_it_to_another_name(runs, tiny, models):
    other = Path(shutil.copytree(models("bert"), Path("other").resolve() / Path(tiny).name))
    blend = ["run", "--task", "mood", "--head", "blend", "--set", "blend.ngrams=false", "--encoder", tiny, "--encoder"]
    bench(*blend, other, "--set", f"{other}.pooling=last", "--out", "namesakes")
    assert "Give each folder its own name" in refusal("leaderboard", "add", "namesakes")
    bench(*blend, models("bert"), "--set", f"{models('bert')}.pooling=last", "--out", "blended")
    (entry,) = harness.add_to_leaderboard("blended")
    moved = other.rename("moved").resolve()
    assert "is verified" in bench("leaderboard", "verify", entry, "--encoder", tiny, "--encoder", moved).stdout
