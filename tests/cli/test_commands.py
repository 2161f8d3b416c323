import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import flavormix_core as fm
from flavormix_core.reporting.repeat_command import fit_command
from tests.support.processes import environment, flavormix, flavormix_json

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("simulate --fractions 0.5,0.6,0.1 --out {out}", "sum to 1.2"),
        ("simulate --fractions 0.5,0.5 --out {out}", "2 fractions for the 3 classes"),
        ("simulate --events 2000000 --out {out}", "1000000"),
        ("fit {events} --classes cccc,cbb", "'cbb' has 3 jets"),
        ("fit {events} --classes ccc,bbb", "4 score columns"),
        ("fit {events} --classes cccc,ccbb,bbcc", "same class"),
        ("fit {events} --bins 500", "bins is '500'. Give 100 or less"),
        ("fit {events} --prior flat", "'flat'"),
        ("fit {events} --prior point --modes 8,30", "from 1 to 24"),
        ("fit {events} --range 50 60", "one bin"),
        ("fit {events} --weight flavor_1", "is not a number"),
        ("fit {events} --calibration sf.json.gz", "need your own simulation"),
        ("fit {events} {events}", "named twice"),
        ("fit {events} --cut nMuon==1", "has no column 'nMuon'"),
        ("toys --like run.zip --events 20", "Drop --events"),
        ("fit {events} --min-pt 20", "no pt column"),
        ("fit {events} --out {events}", "is an input"),
        ("fit {constant} --classes c,b", "is constant"),
        ("fit {out}", "cannot be opened"),
        ("fit {events} --prior gp --set concentration=50", "gp prior has no setting"),
        ("fit {events} --forecast --out run.zip", "no fit to save"),
        ("fit {events} --tree Events", "not a ROOT file"),
        ("fit {events} --threshold 40", "outside the binned scores"),
        ("fit {events} --threshold ==1+1=2", "threshold's name"),
        ("fit {events} --out {out}", "End it in .zip"),
        ("simulate --out {constant}", "is not a table of simulated events"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(tmp_path, events_csv, arguments, message):
    (tmp_path / "constant.csv").write_text("score_1\n" + "0.5\n" * 30)
    files = {
        "events": events_csv,
        "out": tmp_path / "out.csv",
        "constant": tmp_path / "constant.csv",
    }
    done = flavormix(*(word.format(**files) for word in arguments.split()))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert not files["out"].exists()


def test_the_command_and_python_agree_and_truth_only_scores(tmp_path):
    assert (
        flavormix(
            "simulate",
            "--events",
            80,
            "--fractions",
            "0.333,0.333,0.333",
            "--out",
            tmp_path / "e.csv",
        ).returncode
        == 0
    )
    summary = flavormix_json("fit", tmp_path / "e.csv", "--no-cache")
    unlabelled = fm.fit(pd.read_csv(tmp_path / "e.csv").filter(like="score"), use_cache=False)
    assert summary["fractions"]["bbbb"]["mean"] == unlabelled.fractions["bbbb"].mean
    assert set(unlabelled.rocs.estimated) == {"Bayesian", "Cut"}
    assert {
        "events",
        "edges",
        "fractions",
        "curves",
        "diagnostics",
        "seconds",
        "cached",
        "warnings",
    } <= set(summary)


def test_the_shown_command_repeats_the_run_whatever_the_names(tmp_path, events_csv, monkeypatch):
    names = ["-a $(touch x)", "=b", "<i>c</i>", "'d'"]
    pd.read_csv(events_csv).filter(like="score").set_axis(names, axis=1).to_csv(
        tmp_path / "-my file.csv", index=False
    )
    result = fm.fit(
        tmp_path / "-my file.csv",
        scores=names,
        classes="cccc,ccbb,bbbb",
        edges=(-7, -1e-5, 3, 12),
        prior=fm.Prior(name="gp", gp_length=1),
    )
    monkeypatch.chdir(tmp_path)
    again = flavormix_json(*shlex.split(fit_command(result.run))[1:])
    assert again["cached"]
    assert again["fractions"]["bbbb"]["mean"] == result.fractions["bbbb"].mean


def test_help_imports_nothing_heavy():
    code = "import sys, flavormix_core.cli.main; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "page", ["README.md", "docs/command-line-and-python.md", "docs/own-data.md"]
)
def test_the_examples_in_the_docs_run(page, tmp_path):
    """Blocks marked `sh` or `python` are run in order; `console` and `text` are not."""
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    path = f"{Path(sys.executable).parent}:{environment()['PATH']}"
    for language, code in blocks:
        runner = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
        done = subprocess.run(
            [*runner, code],
            cwd=tmp_path,
            env=environment(PATH=path),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
