"""Both engines against answers that plain R gave: see data/lme4/README.md."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from decisionbook.paths import ROOT
from decisionbook.stats import fit_mixed

ANSWERS = {path.stem: json.loads(path.read_text()) for path in (ROOT / "data/lme4").glob("*.json")}
# lme4 needs from half a minute to several minutes for each of these.
SLOW_IN_R = {"b", "c", "e", "mehrhof"}
PUBLIC = {"mehrhof", "tom"}


def runs(names, engine, *marks):
    public = [*marks, pytest.mark.public_data]
    return [
        pytest.param((name, engine), marks=public if name in PUBLIC else marks)
        for name in sorted(names)
    ]


RUNS = [
    *runs(ANSWERS.keys() - {"uncorrelated", "bursts"}, "glmm"),
    *runs(ANSWERS.keys() - SLOW_IN_R, "pymer4", pytest.mark.lme4),
]


@pytest.fixture(scope="module", params=RUNS, ids="-".join)
def run(request, cases):
    name, engine = request.param
    case = cases.CASES[name]
    df = None if case.family == "gaussian" else "normal"
    fit = fit_mixed(case.data(), case.formula, case.family, reml=case.reml, engine=engine, df=df)
    return name, case, fit, ANSWERS[name]


def test_every_case_has_an_answer_for_its_formula(cases):
    stored = {name: answer["formula"] for name, answer in ANSWERS.items()}
    assert stored == {name: case.formula for name, case in cases.CASES.items()}


def test_the_example_file_is_what_its_generator_makes(cases):
    pd.testing.assert_frame_equal(cases.example(), cases.simulated_offers())


def test_likelihood(run):
    _, _, fit, answer = run
    assert fit.n_obs == answer["n_obs"]
    assert fit._design.y.sum() == approx(answer["outcome_sum"]), "the data changed: record again"
    assert fit.converged
    assert fit.singular == answer["singular"]
    assert fit.loglik == approx(answer["loglik"], abs=0.005)
    assert (fit.aic, fit.bic) == approx((answer["aic"], answer["bic"]), abs=0.01)
    assert fit.sigma == approx(answer["sigma"], rel=1e-4)
    assert fit.dispersion == approx(answer.get("theta", fit.sigma**2), rel=1e-3)


def test_coefficients(run):
    _, case, fit, answer = run
    ours, theirs = fit.coefficients, pd.DataFrame(answer["coefficients"]).set_index("term")
    assert list(ours.index) == list(theirs.index)
    assert ((ours.estimate - theirs.estimate) / theirs.se).abs().max() < 0.01
    # lme4 itself gives SEs 0.6% apart from glmer.nb and from glmer at the same θ.
    np.testing.assert_allclose(
        ours.se, theirs.se, rtol=0.01 if case.family == "negative_binomial" else 0.005
    )
    np.testing.assert_allclose(ours.p, theirs.p, atol=0.005)
    regular_glmm = case.family != "gaussian" and not fit.singular
    assert fit.se_method == ("hessian" if regular_glmm else "conditional")
    np.testing.assert_allclose(ours.df, theirs.get("df", np.inf), rtol=0.01)


def test_what_lme4_prints_without_the_careful_settings(run):
    name, _, fit, answer = run
    default, careful = answer["default"], pd.DataFrame(answer["coefficients"])
    se = fit.coefficients.se.to_numpy()
    assert fit.loglik == approx(default["loglik"], abs=0.05)
    assert np.abs((fit.coefficients.estimate - default["estimate"]) / se).max() < 0.1
    if name == "c":
        # lme4's early stop moves its own SEs by more than 2%.
        assert np.abs(careful.se / default["se"] - 1).max() > 0.02
        np.testing.assert_allclose(se, default["se"], rtol=0.05)
    elif name in ("mehrhof", "g"):
        # Above 10,000 rows lme4 prints conditional SEs.
        np.testing.assert_allclose(careful.se_conditional, default["se"], rtol=0.005)
    else:
        np.testing.assert_allclose(se, default["se"], rtol=0.02)


def test_derived_quantities(run):
    _, case, fit, answer = run
    assert fit.durbin_watson == approx(answer["durbin_watson"], abs=1e-3)
    if "vif" in answer:
        assert fit.vif.to_dict() == approx(answer["vif"], rel=0.01)
    if "correlations" in answer:
        assert fit.random_correlation.tolist() == approx(answer["correlations"], abs=0.01)
    if case.anova:
        expected = pd.DataFrame(answer["anova"]).set_index("term")
        pd.testing.assert_frame_equal(fit.anova, expected, rtol=0.005, atol=1e-6)
    theirs = pd.DataFrame(answer["per_group"])
    ours = fit.per_group(answer["group"])[theirs.columns].head(3)
    np.testing.assert_allclose(ours, theirs, atol=0.005, rtol=0.002)
    if case.marginal:
        means, expected = fit.marginal_means(**case.marginal), pd.DataFrame(answer["marginal"])
        expected["df"] = expected.get("df", np.inf)
        keys = [*case.marginal["by"], *case.marginal["at"]]
        pd.testing.assert_frame_equal(
            means.sort_values(keys, ignore_index=True),
            expected[means.columns].sort_values(keys, ignore_index=True),
            check_dtype=False,
            rtol=0.005,
        )


@pytest.mark.parametrize("engine", ["glmm", pytest.param("pymer4", marks=pytest.mark.lme4)])
@pytest.mark.parametrize("name", ["choice", "offset", "cbind", "f"])
def test_conditional_standard_errors(cases, name, engine):
    case = cases.CASES[name]
    options = {"se": "conditional", "df": "normal", "engine": engine}
    fit = fit_mixed(case.data(), case.formula, case.family, **options)
    expected = [row["se_conditional"] for row in ANSWERS[name]["coefficients"]]
    np.testing.assert_allclose(fit.coefficients.se, expected, rtol=0.001)
    assert fit.se_method == "conditional"


def test_a_negative_binomial_model_is_close_to_glmer_nbs(cases):
    """Not equal: in Laplace's approximation glmm has the observed curvature, lme4 the expected."""
    case, answer = cases.CASES["bursts"], ANSWERS["bursts"]
    fit = fit_mixed(case.data(), case.formula, case.family, df="normal")
    ours, theirs = fit.coefficients, pd.DataFrame(answer["coefficients"]).set_index("term")
    assert (fit.aic, fit.dispersion) == approx((answer["aic"], answer["theta"]), abs=0.02)
    assert ((ours.estimate - theirs.estimate) / theirs.se).abs().max() < 0.1
    np.testing.assert_allclose(ours.se, theirs.se, rtol=0.01)
    assert fit.durbin_watson == approx(answer["durbin_watson"], abs=0.005)


def test_people_who_accept_everything_get_finite_high_intercepts(cases, shared_data):
    case = cases.CASES["mehrhof"]
    data = case.data()
    fit = fit_mixed(data, case.formula, case.family, se="conditional", df="normal")
    always = data.groupby("subject").choice.min() == 1
    intercepts = fit.per_group("subject")["(Intercept)"]
    assert (fit.n_groups, always.sum(), fit.notes) == ({"subject": 958}, 135, {})
    assert np.isfinite(intercepts).all()
    assert intercepts[always].min() > intercepts[~always].median()
