from dataclasses import replace

import pytest

import flavormix_core as fm
from flavormix_core.workflow.report import report_html


def broken(**source):
    return fm.execute(
        fm.Run(source=fm.Simulation(events=2000, **source), binning=fm.Binning(bins=12))
    )


def test_a_correct_sample_passes(result):
    assert result.verdict.failed_checks == []


def test_correlated_scores_are_flagged_beside_the_fractions():
    result = broken(correlation=0.3)
    assert "correlation" in result.verdict.failed_checks
    assert any("correlated" in warning for warning in result.to_json()["warnings"])


def test_an_unknown_class_is_flagged():
    assert "tags" in broken(unknown_class="llbb", unknown_fraction=0.4).verdict.failed_checks


def test_an_unknown_class_that_the_curves_absorb_shows_as_a_strayed_curve(result):
    warnings = broken(unknown_class="llll", unknown_fraction=0.2).warnings
    assert any("b curve has moved" in warning for warning in warnings)
    assert result.warnings == []


def test_the_datas_share_is_high_with_known_curves_and_low_with_one_jet():
    known = fm.execute(fm.Run(guide_error=0, prior=fm.Prior(name="gp", gp_variance=1e-4)))
    one_jet = fm.execute(
        fm.Run(
            source=fm.Simulation(events=5000, fractions=(0.8, 0.2)),
            classes="c,b",
            prior=fm.Prior(name="gp"),
        )
    )
    assert known.verdict.data_shares.min() > 0.8
    assert one_jet.verdict.data_shares.max() < 0.3
    assert "24 directions" in one_jet.warnings[0]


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


def test_a_fit_on_the_blind_line_says_that_it_leans_on_the_prior():
    on_the_line = fm.Run(source=fm.Simulation(fractions=(0.2, 0.5, 0.3)))
    assert "blind line" in fm.execute(on_the_line).warnings[0]
