import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import flavormix_core as fm
from flavormix_core.teaching import rooms as limits
from flavormix_core.teaching.rooms import Commitment, Rooms
from flavormix_core.teaching.rounds import (
    METHODS,
    SCENARIOS,
    Round,
    blind_estimates,
    coverage_rows,
    outcomes_csv,
)

WIDE, NARROW = Commitment("adaptive", 0.0, 1.0), Commitment("fixed templates", 0.998, 1.0)


@pytest.fixture
def rooms(tmp_path):
    return Rooms(tmp_path / "rooms.sqlite")


def opened(rooms, *students):
    code = rooms.open("lecturer", "Right guides", 2)
    for name in students:
        rooms.join(code, name, name)
    return code, rooms.find(code, "lecturer").round.id


def test_a_round_is_blind_until_its_reveal_and_outlives_a_restart(rooms, tmp_path):
    code, first = opened(rooms, "one", "two", "three")
    for student, commitment in (("one", WIDE), ("one", NARROW), ("two", NARROW)):
        rooms.commit(code, student, first, commitment)
    rooms = Rooms(tmp_path / "rooms.sqlite")
    assert rooms.board(rooms.find(code, "one")) == [("one", True), ("two", True), ("three", False)]
    assert (rooms.outcomes(code), rooms.joined_by("two")) == ([], code)
    rooms.reveal(code, "lecturer", first)
    with pytest.raises(fm.InputError, match="round ended"):
        rooms.commit(code, "three", first, WIDE)
    assert [list(row.values())[1:] for row in coverage_rows(rooms.outcomes(code))] == [
        ["adaptive", "1 of 1", "100%", "1.000"],
        ["fixed templates", "0 of 1", "0%", "0.002"],
    ]


def test_only_the_lecturer_reveals_resets_or_closes(rooms):
    code, first = opened(rooms, "one")
    for action in (
        lambda: rooms.reveal(code, "one", first),
        lambda: rooms.start_round(code, "one", first, "Few events"),
        lambda: rooms.close(code, "one"),
    ):
        with pytest.raises(fm.InputError, match="Only the lecturer"):
            action()


def test_a_reset_draws_new_samples_and_a_second_click_does_nothing(rooms):
    code, first = opened(rooms, "one")
    rooms.commit(code, "one", first, WIDE)
    before = rooms.find(code, "one")
    for scenario in ("Few events", "Wrong guides"):
        rooms.start_round(code, "lecturer", first, scenario)
    rooms.reveal(code, "lecturer", first)
    after = rooms.find(code, "one")
    assert (after.round.number, after.round.scenario) == (1, "Few events")
    assert (after.commitment, after.round.revealed) == (None, False)
    assert len({room.round.run(seat).seed for room in (before, after) for seat in (1, 2)}) == 4
    with pytest.raises(fm.InputError, match="round ended"):
        rooms.commit(code, "one", first, WIDE)


def test_rooms_are_bounded_and_expire_without_a_trace(tmp_path):
    now, path = [0.0], tmp_path / "rooms.sqlite"
    rooms = Rooms(path, lambda: now[0])
    code, _ = opened(rooms, *(f"nickname {n}" for n in range(limits.MAX_STUDENTS)))
    with pytest.raises(fm.InputError, match="full"):
        rooms.join(code, "late", "")
    for number in range(1, limits.MAX_ROOMS):
        rooms.open(f"lecturer {number}", "Few events", 1)
    with pytest.raises(fm.InputError, match="its limit"):
        rooms.open("late", "Few events", 1)
    now[0] = limits.HOURS * 3600 + 1
    assert rooms.codes() == set()
    assert b"nickname 1" not in path.read_bytes()


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.text(max_size=5), st.sampled_from(["", "=", "+", "-", "@", "\t=", "\u200b =", '",']))
def test_a_nickname_stays_text_in_a_spreadsheet(tmp_path_factory, text, start):
    rooms = Rooms(tmp_path_factory.mktemp("rooms") / "rooms.sqlite")
    code, first = opened(rooms)
    rooms.join(code, "one", start + text)
    rooms.commit(code, "one", first, WIDE)
    rooms.reveal(code, "lecturer", first)
    (row,) = csv.DictReader(io.StringIO(outcomes_csv(rooms.outcomes(code)).decode()))
    assert row["nickname"].lstrip()[0] not in "=+-@"
    assert (row["method"], row["holds"]) == ("adaptive", "true")


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_seat_gets_the_methods_and_nothing_that_knows_the_truth(scenario):
    round_ = Round(1, 1, scenario, b"secret", False)
    estimates = blind_estimates(round_, 1, fm.Effort())
    assert list(estimates) == list(METHODS)
    assert abs(estimates["adaptive"].mean - round_.truth(1)) < 3.5 * estimates["adaptive"].sd


def test_the_truth_is_the_simulated_one_where_rounded_fractions_do_not_sum_to_one():
    round_ = Round(1, 1, "Right guides", b"secret", False)
    assert round_.run(289).simulation.fractions == (0.178, 0.29, 0.533)
    assert round_.truth(289) == round(0.533 / 1.001, 3) == 0.532


def test_equal_nicknames_are_told_apart(rooms):
    code, _ = opened(rooms, "quark")
    rooms.join(code, "another", "quark")
    assert [name for name, _ in rooms.board(rooms.find(code, "quark"))] == ["quark", "quark (2)"]
