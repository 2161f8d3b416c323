import numpy as np
import pytest

import flavormix_core as fm
from flavormix_core.analysis.forecast import forecast_map, of_class_list
from flavormix_core.data.classes import Classes
from flavormix_core.figures.forecast import forecast_figure
from tests.support.oracles import all_classes


@pytest.mark.parametrize(
    ("truth", "free", "known"),
    [
        ((0.2, 0.5, 0.3), None, 0.029),
        ((0.3, 0.6, 0.1), 0.052, 0.020),
        ((0.33, 0.66, 0.01), 0.012, 0.009),
    ],
)
def test_cramer_rao_errors(truth, free, known):
    found = fm.forecast(fm.Run(source=fm.Simulation(fractions=truth)))
    assert found.curves_known[2] == pytest.approx(known, abs=0.0006)
    assert (
        found.curves_free[2] == pytest.approx(free, abs=0.0006)
        if free
        else found.curves_free[2] > 1
    )


@pytest.mark.parametrize(
    ("names", "flat"),
    [
        ("cccc,ccbb,bbbb", 0),
        ("ccc,bbb", 0),
        ("cc,bb", 1),
        ("llll,blll,bbll", 1),
        (",".join(all_classes("cb", 4)), 2),
        ("c,b", 24),
    ],
)
def test_flat_directions(names, flat):
    assert of_class_list(Classes(tuple(names.split(","))), 24).flat_directions == flat


def test_the_map_shows_the_blind_line():
    found = forecast_map(fm.Run().class_list, fm.Run().true_curves, divisions=20)
    central = np.abs(found.points[:, 0] - found.points[:, 2]) < 0.01
    assert found.points[central][found.curves_free[central].argmax(), 1] == 0.5


@pytest.mark.parametrize("curves_free", [True, False])
def test_the_map_is_drawn_when_two_flavors_share_a_curve(curves_free):
    classes, shared = fm.Run().class_list, fm.Run().true_curves[[0, 0]]
    figure = forecast_figure(classes, forecast_map(classes, shared), 500, curves_free, None)
    assert "over 0.5" in [trace.name for trace in figure.data]
