import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import flavormix_core as fm
from flavormix_core.cli.main import main
from flavormix_core.model import convergence
from flavormix_core.quarks_and_gluons.figures import METRICS, scan_correlation_figure
from flavormix_core.quarks_and_gluons.multiplicities import SHIPPED_JETS
from flavormix_core.quarks_and_gluons.run import QuarkGluonRun, run_quark_gluon, scan_smearing
from flavormix_core.quarks_and_gluons.scoring import label_free_choice, scan


def log_likelihood(weight, quark, gluon, jets):
    each = (
        n
        * np.log(weight * stats.poisson.pmf(k, quark) + (1 - weight) * stats.poisson.pmf(k, gluon))
        for k, n in enumerate(jets)
    )
    return sum(each)


@pytest.fixture(scope="module")
def shipped():
    return fm.quark_gluon()


def test_the_shipped_jets_are_tagged_without_labels(shipped):
    summary = shipped.to_json()
    assert summary["jets"] >= 20_000
    assert SHIPPED_JETS.stat().st_size < 5e6
    assert 0.65 < summary["accuracy"] < 0.72
    assert summary["quark_fraction"] is None
    assert summary["p_value"] < 0.01


def test_counts_match_a_plain_loop():
    with np.load(SHIPPED_JETS) as stored:
        jets = np.split(stored["z_theta_0"].astype(float), np.cumsum(stored["lengths_0"][:500]))[
            :-1
        ]
    counts = []
    for splittings in jets:
        counts.append(0)
        for z, theta in splittings:
            if theta < 0.03:
                break
            counts[-1] += z > 0.01 * (theta / 0.4) ** -0.5
    assert (
        fm.ShippedJets(z_cut=0.01, beta=-0.5, theta_cut=0.03).load(500).jets.tolist()
        == np.bincount(counts).tolist()
    )


def test_the_best_fit_agrees_with_scipy_and_ignores_labels(shipped, tmp_path):
    jets = shipped.counts.jets
    best = optimize.minimize(
        lambda p: -log_likelihood(*p, jets), [0.5, 2, 6], method="Nelder-Mead", tol=1e-8
    )
    assert shipped.mle == pytest.approx(best.x, rel=1e-4)
    pd.DataFrame({"n_sd": np.repeat(np.arange(len(jets)), jets)}).to_csv(tmp_path / "jets.csv")
    unlabelled = fm.quark_gluon(tmp_path / "jets.csv")
    assert np.array_equal(unlabelled.draws, shipped.draws)
    assert unlabelled.to_json()["accuracy"] is None


def test_the_posterior_agrees_with_numerical_integration():
    result = fm.quark_gluon(fm.PoissonJets(jets=1000, gluon_rate=7))
    grid = np.meshgrid(
        np.linspace(0.2, 0.8, 50), np.linspace(2, 4, 50), np.linspace(5.5, 8.5, 50), sparse=True
    )
    logs = log_likelihood(*grid, result.counts.jets)
    weights = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
    for values, estimate in zip(grid, result.posterior.values(), strict=True):
        mean = (weights * values).sum()
        sd = np.sqrt((weights * (values - mean) ** 2).sum())
        assert estimate.mean == pytest.approx(mean, abs=0.15 * sd)
        assert estimate.sd == pytest.approx(sd, rel=0.1)


@pytest.mark.parametrize("fraction", [0.3, 0.5, 0.7])
def test_a_guide_gives_the_fraction(fraction):
    result = fm.quark_gluon(guide="other half", resample_to=fraction)
    low, high = result.quark_fraction.interval95
    assert result.true_fraction == pytest.approx(fraction, abs=0.001)
    assert low < fraction < high < low + 0.25


def test_a_rival_mode_that_its_chains_leave_costs_no_retry():
    reports = []
    run = QuarkGluonRun(guide="other half", resample_to=0.3)
    run_quark_gluon(run, False, fm.Effort(progress=lambda *report: reports.append(report)))
    assert reports.count(("Sampling", 0)) == 4  # two modes, and the Poissons of all and of half
    assert not any(stage.startswith("Retrying") for stage, _ in reports)


@pytest.mark.parametrize(
    ("quark", "gluon", "jets"), [(0, 0, 500), (4, 4.2, 20_000), (4, 4.2, 10**8)]
)
def test_kinds_that_cannot_be_told_apart(quark, gluon, jets):
    summary = fm.quark_gluon(
        fm.PoissonJets(jets=jets, quark_rate=quark, gluon_rate=gluon)
    ).to_json()
    assert "cannot be told apart" in summary["warnings"][0]
    assert summary["mle"] is None


@pytest.mark.parametrize("bad", ["-1", "2.5"])
def test_bad_counts_are_refused_with_their_row(tmp_path, bad):
    (tmp_path / "jets.csv").write_text(f"n_sd,is_quark\n3,1\n{bad},0\n")
    with pytest.raises(fm.InputError, match=f"line 3.*is {bad}"):
        fm.quark_gluon(tmp_path / "jets.csv")


def test_the_label_free_choice_tags_well():
    trials = scan(fm.ShippedJets(), 1)
    assert len(trials) == 25
    assert label_free_choice(trials).tagger.accuracy > max(t.tagger.accuracy for t in trials) - 0.03
    assert not any(t.eligible for t in trials if t.setting.load().jets[0] > 0.6 * 24_000)


def test_the_tagger_survives_smearing():
    assert min(t.tagger.auc for t in scan_smearing(fm.ShippedJets(), 1, None)) > 0.75


@pytest.mark.parametrize("name", ["count", "Entries", "weight"])
def test_a_histogram_gives_the_jets_that_it_counts(shipped, tmp_path, name):
    jets = shipped.counts.jets
    pd.DataFrame({"n_sd": range(len(jets)), name: jets}).to_csv(tmp_path / "jets.csv")
    assert fm.CountFile(path=str(tmp_path / "jets.csv")).load().jets.tolist() == jets.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n_sd;count\n0;97\n1;1.068\n2;855\n", r"line 3.*'1\.068' is ambiguous"),
        ("n_sd,seen\n" + "".join(f"{n},50\n" for n in range(12)), "as in a histogram"),
        ("n_sd\n" + "1\n2\n5\n" * 20 + "99\n", "line 62.*n_sd is 99"),
    ],
)
def test_tables_that_would_be_misread_are_refused(tmp_path, text, message):
    (tmp_path / "jets.csv").write_text(text)
    with pytest.raises(fm.InputError, match=message):
        fm.quark_gluon(tmp_path / "jets.csv")


def test_an_unconverged_fit_exits_with_1(monkeypatch, capsys):
    monkeypatch.setattr(convergence, "MIN_ESS", 10**9)
    assert main(["quark-gluon"]) == 1
    assert "Unusable" in capsys.readouterr().out


def test_a_scan_without_variety_has_no_correlation():
    trials = scan(fm.ShippedJets(theta_cut=0.4), 1)
    correlations = [scan_correlation_figure(trials, metric)[1] for metric in list(METRICS)[:3]]
    assert all(each is None or -1 <= each <= 1 for each in correlations)
