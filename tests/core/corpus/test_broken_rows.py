"""A row that a line break has cut, or that stray quotes have swallowed, is refused by its line. Whole rows are read."""

from pathlib import Path

import pytest

from support import bench_json, refusal

RUN = ("run", "--messages", "a.csv", "--outcome", "score", "--head", "mean", "--dry-run")
LAYOUTS = [
    "user_id,message,score,age",
    "user_id,score,age,message",
    "message,user_id,score",
    "day,user_id,message,score",
]
IDS = {"codes": "p{}".format, "numbers": str, "names": lambda at: "jo" + "abcdefgh"[at // 8] + "abcdefgh"[at % 8]}


def write(layout, texts, ids="codes", usual="so tired of it all"):
    """Write 64 people without any quoting, and without the empty cells at a row's end. Person N is on line N + 2."""
    lines = [layout]
    for at in range(64):
        cells = {"user_id": IDS[ids](at), "message": texts.get(at, usual), "score": at % 9, "age": at % 3 * 20 or ""}
        cells |= {"day": f"2020-01-{at % 28 + 1:02} 10:00", "notes": ""}
        lines.append(",".join(str(cells[name]) for name in layout.split(",")).rstrip(","))
    Path("a.csv").write_text("\n".join(lines) + "\n")


def analysed(*flags):
    return bench_json(*RUN, *flags)["flow"]["analysed"]


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_line_break_in_an_unquoted_text_is_refused_and_in_quotes_it_is_read(layout, ids):
    for at, rest in ((4, "my private words"), (58, "private")):
        write(layout, {at: f"so tired\n{rest}"}, ids)
        said = refusal(*RUN)
        assert f"line {at + 2}:" in said or f"{at + 3}:" in said
        assert "--quoting on" in said
        assert "private" not in said
    write(layout, {4: '"Dear Sam, hello,\nI am, as ever, tired\n\nYours, truly, Jo"', 9: '"one\ntwo"'}, ids)
    assert analysed() == 64


def test_a_table_in_which_every_text_is_cut_is_refused():
    write("user_id,message,score,day", {}, usual="so tired\nand so very private")
    assert "lines 2 to 3" in refusal(*RUN)


def test_a_piece_with_as_many_cells_as_a_row_is_refused():
    write("user_id,score,message", {4: "so tired\nand I told nobody, 5, really"})
    assert "line 7" in refusal(*RUN)


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("layout", ["user_id,score,message,age,notes", "user_id,message,score,notes,age"])
def test_a_row_that_lacks_its_empty_last_cells_is_whole(layout, ids):
    write(layout, {}, ids)
    assert analysed() == 64


def test_the_user_can_vouch_for_a_row_that_looks_cut():
    write("user_id,score,message,age", {})
    Path("a.csv").write_text(Path("a.csv").read_text() + "Mary Ann Smith,3,so tired\n")
    assert "line 66" in refusal(*RUN)
    assert analysed("--quoting", "on") == 65


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("last", [11, 39])
def test_stray_quotes_that_swallow_rows_are_refused(layout, ids, last):
    write(layout, {10: '"so tired', last: 'he is 6"'}, ids)
    said = refusal(*RUN)
    assert f"lines 12 to {last + 2}" in said
    assert "--quoting off" in said
    assert analysed("--quoting", "off") == 64


def test_a_quoted_text_whose_line_starts_with_a_number_is_read():
    write("user_id,message", {3: '"well, fine"', 7: '"I earn\n1,000 a month"'}, "numbers")
    Path("b.csv").write_text("user_id,score\n" + "".join(f"{at},{at % 9}\n" for at in range(64)))
    assert analysed("--outcomes", "b.csv") == 64


def replace_line(number, line):
    lines = Path("a.csv").read_text().split("\n")
    lines[number - 1] = line
    Path("a.csv").write_text("\n".join(lines))


def scores_apart(ids):
    Path("b.csv").write_text("user_id,score\n" + "".join(f"{IDS[ids](at)},{at % 9}\n" for at in range(64)))
    return "--outcomes", "b.csv"


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("odd_id", ["56b", "anna", "Jan van Dijk"])
def test_a_row_with_an_odd_id_is_whole(ids, odd_id):
    write("user_id,message,score", {}, ids)
    replace_line(58, f"{odd_id},so tired of it all")
    assert analysed() == 63
    write("user_id,score,message", {}, ids)
    for line in (f"{odd_id},3,so tired", f'"{odd_id}","3","so tired"'):
        replace_line(58, line)
        assert analysed() == 64


def test_short_rows_that_start_with_their_texts_are_whole():
    write("message,user_id,score,notes", {0: "ok fine"})
    assert analysed() == 64


@pytest.mark.parametrize(
    ("ids", "rest"),
    [
        ("codes", "for 3 days, I cried"),
        ("codes", "2019"),
        ("names", "my sister left, sadly"),
        ("numbers", "Thanks, Jo"),
    ],
)
def test_a_piece_is_refused_in_a_table_of_two_columns(ids, rest):
    write("user_id,message", {20: f"so tired\n{rest}"}, ids)
    assert "line 23" in refusal(*RUN, *scores_apart(ids))


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("layout", ["user_id,message", "message,user_id,score"])
@pytest.mark.parametrize(
    "text",
    [
        "Diary\n7:00, woke up, tired\n8:30, work, bored\n12:00, lunch, ok",
        "I take\nZinc 50 mg, since 2019, mornings\nIron 30 mg, since 2020, evenings\nSalt 5 mg, since 2021, daily",
        "I owe\n1,200,000 to the bank\n2,500,000 to my dad\n3,100,000 to the state",
        "Rent was\n1,200 in May\n1,300 in June\n1,450 in July",
        "roses,\nviolets,\nsugar,\nyou",
        "1, tired\n2, sad\n3, lonely",
    ],
)
def test_a_quoted_list_that_is_unlike_the_rows_is_one_text(ids, layout, text):
    write(layout, {55: f'"{text}"'}, ids)
    assert analysed(*scores_apart(ids)) == 64


@pytest.mark.parametrize("separator", [",", ", "])
def test_swallowed_rows_are_refused_among_names_and_beside_sound_quotes(separator):
    write("user_id,message", {2: '"well, fine"', 20: '"so tired', 30: 'he is 6"'}, "names")
    Path("a.csv").write_text(Path("a.csv").read_text().replace(",", separator))
    assert "lines 22 to 32" in refusal(*RUN, *scores_apart("names"))
