import pandas as pd
import pytest

from decisionbook.approach_avoid.strategies import (
    Cohort,
    fit_strategies,
    read_protocols,
    read_trials,
)
from decisionbook.errors import InputError

HEADER = "Subject,Forced,nCombo,P,nV_1,nV_2,Choice,Transition"
FORCED, FREE = "007,2,1,0.5,-5,4,1,2", "007,0,9,0.3,-5,4,1,1"


@pytest.fixture
def write(tmp_path):
    def written(*lines):
        (tmp_path / "trials.csv").write_text("\n".join([HEADER, *lines]))
        return tmp_path / "trials.csv"

    return written


def test_both_codes_for_avoid_read_alike(write):
    zero, two = (
        read_trials(write(FORCED, f"007,0,2,0.9,-5,4,{code}"))[0] for code in ("0,0", "2,")
    )
    pd.testing.assert_frame_equal(zero, two)
    assert zero[["Subject", "Choice"]].to_numpy().tolist() == [["007", 1], ["007", 0]]


def test_missed_trials_are_counted_and_forced_ones_kept(write):
    trials, missed = read_trials(write("007,1,1,0.5,-5,4,,2", FREE, "007,0,2,0.9,-5,4,,"))
    assert (trials.Forced.tolist(), missed) == ([2, 0], 1)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([FREE, "007,0,2,0.9,-5,4,-1,0"], "row 3, column Choice: -1 is not allowed; use 0, 1 or 2"),
        (["007,0,2,0.9,-5,4,0,0", "007,0,2,0.9,-5,4,2,0"], "both 0 and 2"),
        (["007,0,2,0.9,-5,4,1,0"], "names no path"),
        (["007,0,2,0.9,-5,4,2,1"], "Choice is not 1"),
        (["007,0,2,90,-5,4,1,1"], "column P: 90 is not allowed; use 0 to 1"),
        (["007,0,10,0.9,-5,4,1,1"], "column nCombo: 10 is not allowed"),
        (["007,0,2,0.9,,4,1,1"], "column nV_1: it is empty"),
        (["007,0,2,0.9,-5,4,1,3"], "column Transition: 3 is not allowed"),
        ([FREE, "007,1,2,0.9,-5,4,2,0"], "must be an approach"),
        ([FREE, ",0,2,0.9,-5,4,1,1"], "column Subject: it is empty"),
        ([FREE, "8,1,2,0.9,-5,4,1,1"], "Subject 8 made no free choice"),
        ([FREE] * 5001, "at most 5,000"),
    ],
)
def test_unusable_trials_are_refused(write, lines, cause):
    with pytest.raises(InputError, match=f"trials.csv: .*{cause}"):
        read_trials(write(*lines))


def test_a_file_of_trials_gives_a_protocol_for_each_subject(write):
    assert list(map(len, read_protocols(write(FORCED, FREE, "8,0,2,0.9,-5,4,1,1")))) == [2, 1]


def test_a_protocol_must_say_which_path_is_forced(write):
    with pytest.raises(InputError, match="path 2 is never preset"):
        read_protocols(write("007,1,1,0.5,-5,4,1,2", FREE))


def game(who, choice=1):
    rows = ["1,1,2,1,0.5,-5,4,1,2", f"1,2,0,9,0.3,-9,4,{choice},{choice}"]
    header = HEADER.replace("Subject", "Subject,Block,Trial")
    return "".join(f"{line}\n" for line in [header, *(f"{who},{row}" for row in rows)])


@pytest.mark.parametrize("second", [game("kim"), game("kim", choice=0)], ids=["copy", "shared ID"])
def test_a_game_saved_twice_or_a_shared_id_is_refused_by_name(tmp_path, second):
    (tmp_path / "joined.csv").write_text(game("kim") + game("lee") + second)
    with pytest.raises(InputError, match="rows 2 and 8 both have Subject kim, Block 1, Trial 1"):
        read_trials(tmp_path / "joined.csv")


def test_without_trial_numbers_one_id_in_two_files_is_refused(write, tmp_path):
    write(FORCED, FREE).rename(tmp_path / "first.csv")
    write(FREE.replace("0.3", "0.7"))
    with pytest.raises(InputError, match=r"Subject 007 is in first\.csv and trials\.csv"):
        read_trials(tmp_path)


def test_psychopys_id_column_and_instruction_rows(write, tmp_path):
    clean = read_trials(write(FORCED, FREE))[0]
    header = HEADER.replace("Subject", "participant")
    (tmp_path / "raw.csv").write_text("\n".join([header, "007,,,,,,,", FORCED, FREE]))
    with pytest.warns(UserWarning, match="Left out as they hold no trial: 1 row"):
        trials, missed = read_trials(tmp_path / "raw.csv")
    assert (trials.to_dict("list"), missed) == (clean.to_dict("list"), 0)


@pytest.fixture(scope="module")
def played():
    """Two people, with a practice block and ten more, in each of which trials count from 1."""
    return Cohort().trials.query("Subject < 'sim03'").drop(columns="ExpTrial", errors="ignore")


@pytest.mark.parametrize(
    "numbering",
    [
        lambda rows: rows,
        lambda rows: rows.assign(Block="run-" + rows.Block.astype(str), Practice=rows.Practice > 0),
        lambda rows: rows.drop(columns=["Block", "Practice"]).assign(Trial=range(len(rows))),
    ],
    ids=["by block", "in words", "counted on"],
)
@pytest.mark.parametrize("seed", range(3))
def test_the_rows_order_does_not_matter_if_trials_are_numbered(played, tmp_path, numbering, seed):
    shuffled = numbering(played).sample(frac=1, random_state=seed)
    shuffled.to_csv(tmp_path / "shuffled.csv")
    trials = read_trials(tmp_path / "shuffled.csv")[0].sort_values("Subject", kind="stable")
    assert trials.to_dict("list") == played[trials.columns].to_dict("list")
    for protocol in read_protocols(tmp_path / "shuffled.csv"):
        own = played[played.Subject == protocol.Subject.iloc[0]]
        assert protocol.to_dict("list") == own[protocol.columns].to_dict("list")


def test_a_sorted_table_in_python_has_the_same_fits(played):
    tables = (played[:192], played[:192].sort_values("P"))
    ordered, by_chance = (fit_strategies(table).fits.nll.tolist() for table in tables)
    assert by_chance == ordered


def test_an_order_that_cannot_be_known_is_refused(played, tmp_path):
    named = played.assign(Block=played.Block.map(lambda number: "ZYXWVUTSRQP"[number]))
    named.to_csv(tmp_path / "named.csv")
    assert read_trials(tmp_path / "named.csv")[0].P.tolist() == played.P.tolist()
    named[::-1].to_csv(tmp_path / "named.csv")
    with pytest.raises(InputError, match="the blocks need numbers"):
        read_trials(tmp_path / "named.csv")
    played.assign(Trial=played.Trial.mask(played.index == 40)).to_csv(tmp_path / "gap.csv")
    with pytest.raises(InputError, match="row 42, column Trial: it is empty"):
        read_trials(tmp_path / "gap.csv")
