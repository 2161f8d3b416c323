"""The sections of `benchmarks.interfaces` that drive Chromium."""

import contextlib
import itertools
import shlex
import statistics

import flavormix_core as fm
from benchmarks.timing import default_fit, flavormix, median_time, report, scratch, timed
from flavormix_core.data.simulation import CONTROL_REGIONS
from flavormix_core.model.priors.catalogue import PRIOR_NAMES
from flavormix_core.pipeline.file_run import file_run
from flavormix_core.reporting.repeat_command import fit_command
from flavormix_core.teaching.comparison import paper_grid
from flavormix_core.teaching.lessons import MASS_SPECTRUM
from flavormix_core.teaching.presets import PT_BINS, TAG
from tests.support.browser import choose, chromium, finished, link, tab, type_into, upload
from tests.support.processes import server
from tests.support.visitors import visitor

# Resolves once the script has ended and every chart has been drawn from its latest data.
WATCH_CHARTS = """() => {
  const charts = () => [...document.querySelectorAll('.js-plotly-plot')];
  const state = () =>
    charts().map(({data}) => JSON.stringify(data?.[1]?.y ?? data?.[1]?.a ?? data?.[0]?.z));
  const before = state();
  window.redrawn = new Promise((resolve, reject) => {
    setTimeout(reject, 30000, 'The charts were not redrawn.');
    let pressed;
    for (const kind of ['keydown', 'click'])
      addEventListener(kind, () => pressed = performance.now(), true);
    const timer = setInterval(() => {
      const now = state();
      if (pressed && now.length && now.every((s, i) => s !== before[i])
          && document.querySelector('[data-test-script-state=notRunning]')) {
        clearInterval(timer);
        requestAnimationFrame(() => resolve((performance.now() - pressed) / 1000));
      }
    }, 25);
  });
}"""


def pages():
    unit, run = default_fit(), fm.Run().with_seed(500)
    with server() as running, chromium() as browser:
        with tab(browser, link(running, "", run)) as page:
            finished(page, "500 events", 3)

            def redraw_time(action, *arguments):
                page.wait_for_timeout(700)
                page.evaluate(WATCH_CHARTS)
                action(*arguments)
                return page.evaluate("window.redrawn")

            counts = (510, 520, 530, 540, 550)
            beyond = [
                redraw_time(type_into, page, "Events, N", str(n))
                - fm.execute(run.simulating(events=n)).posterior.seconds
                for n in counts
            ]
            report(
                "control to figures, beyond the fit",
                statistics.median(beyond),
                unit,
                "default",
                "1",
            )
            cached = [redraw_time(type_into, page, "Events, N", str(n)) for n in counts]
            report("control to a cached result", statistics.median(cached), unit, "default", "0.5")
            views = (
                "Prior and posterior",
                "Classifiers",
                "Model checks",
                "Diagnostics",
                "Overview",
            ) * 2
            report(
                "a tab",
                statistics.median(redraw_time(choose, page, view) for view in views),
                unit,
                "default",
                "0.5",
            )
            switches = [
                redraw_time(choose, page, name)
                for name in ("Quark/gluon", "Your data", "Explore") * 3
            ][3:]
            report("a page switch", statistics.median(switches), unit, "default", "0.5")
        with visitor(running) as guest:
            report(
                "of which the server, for a cached result",
                median_time(lambda: guest.open(run=run)),
                unit,
                "default",
            )
            for events in (500, 10**6):
                guest.open(run=run.simulating(events=events))
                print(
                    f"| sent to the browser, N = {events:,} | "
                    f"{guest.open(run=run.simulating(events=events)).size // 1000} kB | | no "
                    "growth |"
                )


@contextlib.contextmanager
def _uncached_page(name):
    with (
        server(FLAVORMIX_CACHE=scratch(name)) as running,
        chromium() as browser,
        tab(browser, running.url) as page,
    ):
        finished(page, "500 events", 3)
        yield running, page


def features():
    """The same uncached work through each interface that offers it, in default fits."""
    unit, run = default_fit(), fm.Run()
    small, large = scratch("small.csv"), scratch("large.csv")
    for path, events in ((small, 700), (large, 10**6)):
        fm.simulate(events, seed=600).filter(like="score").to_csv(path, index=False)

    def fit_each(runs):
        return [fm.execute(each, use_cache=False) for each in runs]

    def open_page(name, text, charts):
        page.get_by_role("link", name=name, exact=True).click()
        finished(page, text, charts)

    def press(button, text, charts=0):
        choose(page, button)
        finished(page, text, charts)

    def send(path, text):
        upload(page, path)
        finished(page, text, 3)

    def row(what, on_page, in_python=None, *command):
        uncached = ["--no-cache"] * (command != ("quark-gluon",))
        works = (in_python, command and (lambda: flavormix(*command, *uncached)), on_page)
        cells = (f"{timed(work)[0] / unit:.1f}" if work else "" for work in works)
        print(f"| {what} |", " | ".join(cells), "|", flush=True)

    print("| in default fits | Python | command | page |")
    with _uncached_page("pages") as (_, page):
        row(
            "forecast, with its map on the page",
            lambda: press("Forecast", "dark ridge", 2),
            lambda: fm.forecast(run),
        )
        row(
            "20 toys",
            lambda: open_page("Ensembles", "20 toys", 3),
            lambda: fm.toys(run, 20, use_cache=False),
            "toys",
            "--count",
            20,
        )
        row(
            "five priors",
            lambda: open_page("Compare", "cut and count", 2),
            lambda: fit_each(map(run.with_prior, PRIOR_NAMES)),
        )
        press("The paper's grid", "15 fits")
        row(
            "the paper's grid",
            lambda: press("Run the paper's grid", "N = 500", 6),
            lambda: fit_each(paper_grid(run.seed)),
        )
        row(
            "quarks and gluons",
            lambda: open_page("Quark/gluon", "24,000 jets", 2),
            fm.quark_gluon,
            "quark-gluon",
        )
        open_page("Your data", "600 events", 3)
        for path, text in ((large, "1,000,000 events"), (small, "700 events")):
            row(
                f"a CSV of {text}",
                lambda: send(path, text),
                lambda: fm.fit(path, use_cache=False),
                "fit",
                path,
            )
        press("Shifts", "No shifts")
        row(
            "its shifts",
            lambda: press("Refit under other priors, classes, binnings and guides", "How far each"),
            lambda: fm.fit(small, variations=True, use_cache=False),
            "fit",
            small,
            "--variations",
        )


REAL_SAMPLES = {
    "pT bins": ({"pt_dependence": 1}, {"pt_bins": PT_BINS}),
    "regions": ({"control_events": 1000}, {"regions": CONTROL_REGIONS}),
    "a spectrum": ({"mass_peak": True}, {"spectrum": MASS_SPECTRUM}),
    "a preselection": ({"pretag": (2, TAG)}, {"pretag": (2, TAG)}),
    "a correlation": ({"correlation": 0.15}, {}),
}


def real_samples():
    """Each effect in 12 bins, at 1,000 events and at 10,000. The page also simulates them."""
    unit, path = default_fit(), scratch("real.parquet")
    print("| in default fits | events | Python | command | page |")
    with _uncached_page("real") as (running, page):
        for (what, (effect, model)), events in itertools.product(
            REAL_SAMPLES.items(), (1000, 10_000)
        ):
            run = fm.Run(binning=fm.Binning(bins=12, range=(-7, 12))).with_seed(700)
            run = run.simulating(events=events, **effect).modelling(**model)
            run.simulation.table(run.class_list).to_parquet(path)
            of_file = run.changed(source=file_run(path).source)
            words = ["fit", path, *shlex.split(fit_command(of_file))[3:]]
            works = (
                lambda: fm.execute(of_file, use_cache=False).usable,
                lambda: flavormix(*words, "--no-cache"),
                lambda: (page.goto(link(running, "", run)), finished(page, "The fit converged")),
            )
            cells = " | ".join(f"{timed(work)[0] / unit:.1f}" for work in works)
            print(f"| {what} | {events:,} | {cells} |", flush=True)
