from dataclasses import replace

import numpy as np
import pytest

import flavormix_core as fm
from flavormix_core.analysis.islands import find_islands
from flavormix_core.analysis.verdict import judge
from flavormix_core.pipeline.inputs import prepare
from flavormix_core.reporting.report import report_html


def broken(**source):
    return fm.execute(
        fm.Run(source=fm.Simulation(events=2000, **source), binning=fm.Binning(bins=12))
    )


def test_a_correct_sample_passes(result):
    assert result.verdict.failed_checks == []


def test_correlated_scores_are_flagged_if_they_are_fitted_as_independent():
    run = fm.Run().simulating(events=2000, correlation=0.3)
    result = fm.execute(run.modelling(jet_correlation="none"))
    assert "correlation" in result.verdict.failed_checks
    assert any("correlated" in warning for warning in result.to_json()["warnings"])


def test_figures_and_latex_carry_a_doubt_with_them(result):
    doubted = broken(unknown_class="llbb", unknown_fraction=0.4)
    for fit in (result, doubted):
        figures = fit.plot_fractions(), fit.plot_curves(), fit.plot_roc(), fit.plot_class_rocs()
        texts = [fit.to_latex(), *(figure.to_json() for figure in figures)]
        assert {"In doubt" in text for text in texts} == {fit is doubted}


def test_an_unknown_class_is_flagged():
    assert "tags" in broken(unknown_class="llbb", unknown_fraction=0.4).verdict.failed_checks


def test_an_unknown_class_that_the_curves_absorb_shows_as_a_strayed_curve(result):
    warnings = broken(unknown_class="llll", unknown_fraction=0.2).warnings
    assert any("b curve has moved" in warning for warning in warnings)
    assert result.warnings == []


def test_the_error_without_a_prior_is_stable_and_names_what_the_prior_sets(result):
    other = fm.execute(result.run.changed(seed=2)).verdict.errors_without_prior
    assert result.verdict.errors_without_prior == pytest.approx(other, rel=0.1)
    assert result.verdict.set_by_prior == ()
    flat = fm.execute(fm.Run(classes="llll,blll,bbll", guide_error=0))
    assert flat.to_json()["error_without_prior"] == dict.fromkeys(flat.run.classes)
    assert "set the precision of every fraction" in flat.notes[0]
    assert str(flat).count("unconstrained") == 3


def test_one_jet_leaves_a_direction_for_each_bin():
    source = fm.Simulation(events=5000, fractions=(0.8, 0.2))
    one_jet = fm.execute(fm.Run(source=source, classes="c,b", prior=fm.Prior(name="gp")))
    assert one_jet.verdict.set_by_prior == ("c", "b")
    assert "24 directions" in one_jet.warnings[0]


def test_a_rare_class_is_not_taken_for_the_priors_work():
    source = fm.Simulation(events=2000, fractions=(0.33, 0.66, 0.01))
    assert fm.execute(fm.Run(source=source, guide_error=0)).verdict.set_by_prior == ()


def test_events_in_no_listed_class_are_counted_and_spoil_the_verdict():
    result = broken(unknown_class="cbbb", unknown_fraction=0.2)
    assert result.to_json()["unlisted"]["truth"] == pytest.approx(0.2, abs=0.03)
    assert not result.verdict.good
    assert "lie in no listed class" in result.doubts[-1]
    assert "checks pass" not in str(result)


def test_two_islands_are_told_apart_from_a_long_tail(result):
    rng, shape = np.random.default_rng(0), result.posterior.fraction_chains.shape[:2]
    second = rng.random((*shape, 1)) < 0.1
    two = np.where(second, rng.dirichlet((2, 3, 20), shape), rng.dirichlet((15, 30, 5), shape))
    split = replace(result, posterior=replace(result.posterior, fraction_chains=two))
    (_, first), (weight, other) = split.islands
    assert (first["bbbb"].mean, other["bbbb"].mean, weight) == pytest.approx(
        (0.1, 0.8, 0.1), abs=0.03
    )
    assert not split.verdict.good
    assert f"{first['bbbb']} or {other['bbbb']}" in str(split)
    for alpha in ((1, 1, 1), (0.5, 5, 30), (15, 30, 5)):
        assert find_islands(rng.dirichlet(alpha, 2000)) is None


def test_an_unconverged_fit_gives_no_numbers(result):
    diagnostics = replace(result.posterior.diagnostics, rhat_max=1.3)
    failed = replace(result, posterior=replace(result.posterior, diagnostics=diagnostics))
    summary = failed.to_json()
    assert (summary["fractions"], summary["curves"], summary["diagnostics"]["converged"]) == (
        None,
        None,
        False,
    )
    assert str(failed).startswith("Unusable")
    assert "credible" not in report_html(failed).rsplit("</script>", 1)[1]
    for ask in (lambda: failed.fractions, failed.event_probabilities, lambda: failed.rocs):
        with pytest.raises(fm.FitError, match="Unusable"):
            ask()


@pytest.mark.parametrize(
    ("run", "remedy"),
    [
        (fm.Run(), "--guide"),
        (fm.Run(classes="cc,cb,bb"), "--composition"),
        (fm.Run().with_prior("gp"), "use the adaptive one"),
    ],
)
def test_an_unconverged_fit_names_the_remedy_that_applies(result, run, remedy):
    sample, problem = prepare(run)
    diagnostics = replace(result.posterior.diagnostics, rhat_max=1.3)
    (notice,) = judge(problem, replace(result.posterior, diagnostics=diagnostics), sample).notices
    assert remedy in notice.text


def test_a_fit_on_the_blind_line_says_that_it_leans_on_the_prior():
    on_the_line = fm.Run(source=fm.Simulation(fractions=(0.2, 0.5, 0.3)))
    assert "blind line" in fm.execute(on_the_line).notes[0]


def test_scores_that_the_prior_cannot_follow_fail_their_check():
    result = fm.execute(fm.Run(prior=fm.Prior(name="gp", gp_variance=1e-4)))
    assert "scores" in result.verdict.failed_checks
    assert "does not describe the pooled scores" in result.doubts[0]


def test_a_sample_without_a_flavor_is_right_or_in_doubt(shared):
    result = fm.fit(
        shared / "formats/nano_dy.extensionarray.parquet",
        scores="Jet_btagDeepFlavB",
        classes="llll,blll,bbll",
    )
    assert (
        result.fractions["llll"].interval95[1] > 0.9 or "all events were llll" in result.doubts[-1]
    )
