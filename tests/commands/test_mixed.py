import json

import pandas as pd
import pytest
from pytest import approx

from decisionbook.cli import main
from decisionbook.errors import InputError
from decisionbook.paths import EXAMPLES, ROOT
from decisionbook.stats import fit_mixed

FILE = EXAMPLES / "simulated_offers.csv"
RIGHT = "group * reward + effort + (1 + reward | participant)"


@pytest.fixture
def mixed(capsys):
    def run(*arguments):
        assert main(["mixed", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("engine", ["glmm", pytest.param("pymer4", marks=pytest.mark.lme4)])
@pytest.mark.parametrize(
    ("name", "options"),
    [("rating", []), ("rating_ml", ["--ml"]), ("choice", ["--family=binomial", "--df=normal"])],
)
def test_json_holds_lme4s_answer(mixed, name, options, engine):
    answer = json.loads((ROOT / "data" / "lme4" / f"{name}.json").read_text())
    result = mixed(FILE, answer["formula"], *options, "--engine", engine)
    assert (result["loglik"], result["aic"]) == approx((answer["loglik"], answer["aic"]), abs=0.01)
    assert [result[key] for key in ("n_obs", "n_dropped", "converged", "singular")] == [
        648, 0, True, False
    ]  # fmt: skip
    for ours, theirs in zip(result["coefficients"], answer["coefficients"], strict=True):
        assert ours["term"] == theirs["term"]
        for key in ("estimate", "se"):
            assert ours[key] == approx(theirs[key], rel=0.002)
        assert ours["df"] == (approx(theirs["df"], rel=0.002) if "df" in theirs else None)
        assert ours["statistic"] == approx(ours["estimate"] / ours["se"])


def test_terms_correlations_and_a_ratio(mixed, capsys):
    answer = json.loads((ROOT / "data" / "lme4" / "calls.json").read_text())
    options = [answer["formula"], "--anova", "--ratio", "effortlow", "(Intercept)"]
    result = mixed(FILE, *options)
    for ours, theirs in zip(result["anova"], answer["anova"], strict=True):
        assert ours.pop("term") == theirs.pop("term")
        assert ours == approx(theirs, rel=0.005, abs=1e-6)
    (pair,) = result["random_correlation"]
    assert [pair["correlation"]] == approx(answer["correlations"], abs=0.01)
    intercept, low = (row["estimate"] for row in answer["coefficients"][:2])
    assert result["ratio"]["estimate"] == approx(low / intercept, rel=0.001)
    assert main(["mixed", str(FILE), *options]) == 0
    text = capsys.readouterr().out
    assert "Type III" in text and "effortlow / (Intercept) is" in text


def test_the_text_names_the_conventions_asked_for(capsys):
    options = ["--ml", "--df", "residual", "--reference", "GROUP=patient"]
    assert main(["mixed", str(FILE), f"rating ~ {RIGHT}", *options]) == 0
    text = capsys.readouterr().out
    for part in ("fitted by ML", "groupcontrol:reward", "group = patient", "residual df", "642"):
        assert part in text


def test_ids_stay_text_and_other_columns_are_not_read(mixed, tmp_path):
    data = pd.read_csv(FILE)
    data["participant"] = data.participant.replace({"P01": "1", "P02": "01", "P03": "1.0"})
    data["seconds"] = ["1,5", "2.5"] * 324
    data.rename(columns=str.upper).to_csv(tmp_path / "data.csv", sep=";", index=False)
    result = mixed(tmp_path / "data.csv", f"rating ~ {RIGHT}")
    assert result["n_groups"] == {"participant": 24}
    assert result["loglik"] == approx(mixed(FILE, f"rating ~ {RIGHT}")["loglik"])


def test_factor_reads_a_column_of_numbers_and_words(mixed, tmp_path):
    data = pd.read_csv(FILE)
    data["dose"] = data.effort.map({"low": "placebo", "medium": "10", "high": "20"})
    data.to_csv(tmp_path / "data.csv", index=False)
    formula = "rating ~ factor(dose) + (1 | participant)"
    result = mixed(tmp_path / "data.csv", formula, "--reference", "dose=placebo")
    assert [row["term"] for row in result["coefficients"]][1:] == [
        "factor(dose)10",
        "factor(dose)20",
    ]


def test_a_fit_that_fails_is_still_valid_json(mixed, tmp_path):
    data = pd.read_csv(FILE)
    data.assign(choice=data.reward > 0).to_csv(tmp_path / "data.csv", index=False)
    result = mixed(
        tmp_path / "data.csv", "choice ~ reward + (1 | participant)", "--family=binomial"
    )
    assert (result["converged"], result["loglik"]) == (False, None)
    assert list(result["notes"]) == ["separation"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rating ~ rewrad + (1 | participant)"], "rewrad"),
        (["rating ~ reward"], "no random term"),
        ([f"choice ~ {RIGHT}", "--family", "logit"], "no family 'logit'"),
        ([f"rating ~ {RIGHT}", "--reference", "patient"], "COL=LEVEL"),
        (["rating ~ reward + (reward || participant)"], "--engine pymer4"),
    ],
)
def test_bad_input_exits_2_with_one_line(capsys, arguments, cause):
    assert main(["mixed", str(FILE), *arguments]) == 2
    out, error = capsys.readouterr()
    assert out == "" and cause in error and error.count("\n") == 1


def test_the_missed_trials_of_the_gambles_data_are_refused(capsys, shared_data):
    file = shared_data / "tom2007/sub-01/func/sub-01_task-mixedgamblestask_run-01_events.tsv"
    assert main(["mixed", str(file), "respcat ~ gain + (1 | loss)", "--family=binomial"]) == 2
    assert "-1 (" in capsys.readouterr().err


def test_the_result_begins_with_what_was_read(mixed, capsys):
    arguments = [
        FILE,
        "y ~ reward + (1 | participant)",
        "--column=y=rating",
        "--where=group=patient",
    ]
    account = mixed(*arguments)["input"]
    patients = pd.read_csv(FILE).query("group == 'patient'")
    assert (account["rows"], account["people"]) == (len(patients), [*patients.participant.unique()])
    assert main(["mixed", *map(str, arguments)]) == 0
    text = capsys.readouterr().out
    assert text.startswith(f"Read {len(patients)} simulated rows of 12 participants")
    assert (
        f"Left out by --where group=patient: {648 - len(patients)} rows (all those of P01" in text
    )


@pytest.mark.parametrize(
    ("arguments", "term", "estimate"),
    [
        (
            [
                "gorilla.csv",
                "Correct ~ condition + (1 | Participant Private ID)",
                "--family=binomial",
                "--where",
                "Zone Type=response_keyboard",
            ],
            "conditionhard",
            -1.40,
        ),
        (
            ["zero_rt.csv", "Stim.RT ~ Condition + (1 | Subject)", "--missing", "Stim.RT=0"],
            "Conditionhard",
            68,
        ),
    ],
)
def test_real_layouts_stop_and_then_give_lme4s_answer(
    mixed, cases, capsys, arguments, term, estimate
):
    file, *rest = arguments
    assert main(["mixed", str(cases / "field/exports" / file), *rest[:-2]]) == 2
    assert rest[-1] in capsys.readouterr().err
    rows = mixed(cases / "field/exports" / file, *rest)["coefficients"]
    assert (rows[1]["term"], rows[1]["estimate"]) == (term, approx(estimate, rel=0.01))


def test_a_stray_mark_makes_no_level_in_python_either():
    offers = pd.read_csv(FILE)
    offers["group"] = offers.group.mask(offers.participant == "P01", "control,")
    with pytest.raises(InputError, match="both 'control' and 'control,'"):
        fit_mixed(offers, "rating ~ group + (1 | participant)")
