"""The expected values were worked out separately, from the printed tables."""

import pytest

from decisionbook.uncertainty import audit


def differing(comparison):
    rows = comparison.select(verdict="differs").rows
    return dict(zip(zip(rows.term, rows.quantity, strict=True), rows.ours, strict=True))


def test_table_s1_follows_from_table_s2_except_for_the_volumes():
    assert differing(audit.summary_from_patients()) == pytest.approx(
        {
            ("Lt. Hipp Volume", "mean"): 3359.44,
            ("Lt. Hipp Volume", "sd"): 717.70,
            ("Rt. Hipp Volume", "mean"): 3287.20,
            ("Rt. Hipp Volume", "sd"): 677.16,
        },
        abs=0.006,
    )


@pytest.mark.parametrize(
    ("term", "student", "welch"),
    [("ACE-III", 0.0051, 0.0068), ("FSS", 0.551, 0.552), ("Rt. Hipp Volume", 0.0345, 0.053)],
)
def test_student_against_welch(term, student, welch):
    assert audit.group_tests(pooled=True)[term].ours == pytest.approx(student, rel=0.01)
    assert audit.group_tests(pooled=False)[term].ours == pytest.approx(welch, rel=0.01)


def test_only_experiment_4s_controls_differ_from_the_captions():
    rows = audit.caption_sizes().select(verdict="differs").rows
    assert rows[["item", "published", "ours"]].to_numpy().tolist() == [
        ["Figure S2", "12", 13],
        ["Figure S6", "12", 13],
    ]


def test_the_sampling_cost_test():
    test = audit.sampling_cost_test("Sampling model")
    assert test.row(quantity="p").ours == pytest.approx(0.0315, abs=5e-5)
    d = test.row(quantity="cohens_d")
    assert (d.ours, d.verdict) == (pytest.approx(-0.721, abs=5e-4), "agrees")


def test_decision_times_differ_only_in_the_paired_p():
    expected = {("ALE, Exp. 3 against Exp. 2", "p"): 0.037}
    assert differing(audit.decision_time_tests()) == pytest.approx(expected, abs=5e-4)


def test_cliffs_delta_from_z_is_near_that_of_the_whole_number_u():
    deltas = audit.rank_sum_tests().select(quantity="cliffs_delta").rows.ours
    assert list(deltas) == pytest.approx([2 * u / 361 - 1 for u in (125, 152, 93)], abs=0.002)


def test_a_t_test_cannot_contradict_a_p_that_may_be_a_rank_sum_tests():
    scores = audit.score_tests().rows
    assert list(scores.ours) == pytest.approx([0.0004, 0.341, 0.414, 0.06], abs=5e-4)
    assert list(scores.verdict) == ["agrees", *["inconclusive"] * 3]
    open_rows = audit.table_s1_tests().select(verdict="inconclusive").rows
    assert list(open_rows.term) == ["DS", "FSS", "Rt. Hipp Volume"]


def test_the_rows_give_19_controls():
    assert audit.controls_from_rows().rows.ours.item() == 19


def test_each_right_correction_is_1_181_times_the_left():
    rows, patients = audit.adjusted_volumes().rows, audit.patients().dropna(subset="left_raw")
    left = patients.left_adjusted - patients.left_raw
    assert list(rows.ours) == pytest.approx(list(patients.right_raw + 1.1813 * left), abs=0.02)
    assert list(rows.verdict) == ["agrees"] * 15


def test_table_s4s_means():
    means = audit.search_means().set_index(["group", "reserve", "cost"])[
        ["S", "score", "EE", "ISI"]
    ]
    assert list(means.loc["Control", 95, 1]) == pytest.approx([9.4, 66.1, 18.9, 1.39], abs=0.05)
    assert list(means.loc["ALE", 130, 5]) == pytest.approx([10.2, 50.3, 19.2, 1.29], abs=0.05)
