from decisionbook.approach_avoid import audit


def test_parameter_counts_rise_in_the_printed_order_once_f_and_g_are_exchanged():
    assert list(audit.parameter_counts()[list("ABCDEGFHI")]) == [8, 8, 8, 9, 11, 11, 12, 12, 15]
    assert audit.comparison_df(as_printed=True)["F vs G"] == -1


def test_only_real_tests_get_a_verdict_and_the_slip_is_not_a_confirmation():
    rows = audit.comparison_tests().rows.set_index("term")
    assert rows.verdict.to_dict() == {
        **dict.fromkeys(["D vs C", "E vs D", "I vs H"], "agrees"),
        "F vs G": "differs",
        **dict.fromkeys(["B vs A", "C vs B", "G vs E", "H vs F"], ""),
    }
    assert round(rows.ours["F vs G"], 3) == 0.075
    assert rows.ours[rows.verdict == ""].isna().all()
