"""The rooms of live classes, on disk, so that a restart loses no commitment.

A person is known only by the digest of a random value that their browser holds.
"""

import contextlib
import hashlib
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from flavormix_core.errors import FlavormixError, InputError
from flavormix_core.teaching.rounds import METHODS, SCENARIOS, Outcome, Round

MAX_ROOMS, MAX_STUDENTS, MAX_ROUNDS, MAX_NICKNAME = 20, 150, 20, 24
HOURS = 24  # from the start of a room's latest round
CODE_LETTERS, CODE_LENGTH = "ABCDEFGHJKMNPQRSTUVWXYZ", 6
SCHEMA = """
CREATE TABLE IF NOT EXISTS rooms (code TEXT PRIMARY KEY, lecturer UNIQUE, prepared, expires);
CREATE TABLE IF NOT EXISTS rounds (
  id INTEGER PRIMARY KEY AUTOINCREMENT, number, scenario, secret, revealed,
  room REFERENCES rooms ON DELETE CASCADE);
CREATE TABLE IF NOT EXISTS students (
  room REFERENCES rooms ON DELETE CASCADE, person, seat, nickname, PRIMARY KEY (room, person));
CREATE TABLE IF NOT EXISTS commitments (
  round INTEGER REFERENCES rounds ON DELETE CASCADE, seat, method, low, high, truth,
  PRIMARY KEY (round, seat));
"""


@dataclass(frozen=True)
class Commitment:
    method: str
    low: float
    high: float


@dataclass(frozen=True)
class Room:
    """As one person finds it."""

    code: str
    prepared: int  # seats whose samples are fitted ahead
    round: Round
    is_lecturer: bool
    seat: int | None  # from 1
    commitment: Commitment | None


def _digest(person: str) -> bytes:
    return hashlib.sha256(person.encode(errors="replace")).digest()


class Rooms:
    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self._path, self._clock, self._lock = path, clock, threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        connection = sqlite3.connect(self._path, check_same_thread=False)
        connection.executescript(f"PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; {SCHEMA}")
        return connection

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                self._connection = self._connection or self._connect()
                with self._connection as database:
                    database.execute("BEGIN IMMEDIATE")
                    database.execute("DELETE FROM rooms WHERE expires < ?", [self._clock()])
                    yield database
        except (OSError, sqlite3.Error) as error:
            raise FlavormixError(
                "The server cannot store its rooms. Ask the host to set FLAVORMIX_CACHE to a "
                "writable folder with free space."
            ) from error

    def codes(self) -> set[str]:
        """Of the open rooms. Like every other call, it deletes those that have expired."""
        if not self._path.exists():
            return set()
        with self._transaction() as database:
            return {code for (code,) in database.execute("SELECT code FROM rooms")}

    def led_by(self, person: str) -> str | None:
        with self._transaction() as database:
            return _led_by(database, person)

    def joined_by(self, person: str) -> str | None:
        """The latest of their rooms."""
        with self._transaction() as database:
            query = "SELECT room FROM students WHERE person = ? ORDER BY rowid DESC"
            return next((code for (code,) in database.execute(query, [_digest(person)])), None)

    def find(self, code: str, person: str) -> Room | None:
        with self._transaction() as database:
            return _find(database, code, person)

    def open(self, person: str, scenario: str, prepared: int) -> str:
        """A lecturer has one room at a time."""
        with self._transaction() as database:
            if own := _led_by(database, person):
                return own
            if database.execute("SELECT count(*) FROM rooms").fetchone()[0] >= MAX_ROOMS:
                raise InputError(
                    f"This server has {MAX_ROOMS} open rooms, which is its limit. Have one closed, "
                    f"or wait: a room closes {HOURS} hours after its last round began."
                )
            code = "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))
            row = code, _digest(person), min(prepared, MAX_STUDENTS)
            database.execute("INSERT INTO rooms VALUES (?, ?, ?, 0)", row)
            self._begin(database, code, 1, scenario)
            return code

    def _begin(self, database: sqlite3.Connection, code: str, number: int, scenario: str) -> None:
        if scenario not in SCENARIOS:
            raise InputError(f"There is no such round. Choose from {', '.join(SCENARIOS)}.")
        row = number, scenario, secrets.token_bytes(16), code
        database.execute("INSERT INTO rounds VALUES (NULL, ?, ?, ?, 0, ?)", row)
        expiry = self._clock() + HOURS * 3600
        database.execute("UPDATE rooms SET expires = ? WHERE code = ?", [expiry, code])

    def start_round(self, code: str, person: str, after: int, scenario: str) -> None:
        """It follows the round with the id `after`, or resets that if it is not yet revealed."""
        with self._transaction() as database:
            last = _as_lecturer(database, code, person).round
            if last.id != after:  # a second click
                return
            if last.number + last.revealed > MAX_ROUNDS:
                raise InputError(f"A room has {MAX_ROUNDS} rounds. Close it, and open another.")
            database.execute("DELETE FROM rounds WHERE id = ? AND NOT revealed", [after])
            self._begin(database, code, last.number + last.revealed, scenario)

    def reveal(self, code: str, person: str, round_id: int) -> None:
        with self._transaction() as database:
            if _as_lecturer(database, code, person).round.id == round_id:
                database.execute("UPDATE rounds SET revealed = 1 WHERE id = ?", [round_id])

    def close(self, code: str, person: str) -> None:
        with self._transaction() as database:
            _as_lecturer(database, code, person)
            database.execute("DELETE FROM rooms WHERE code = ?", [code])

    def join(self, code: str, person: str, nickname: str) -> None:
        with self._transaction() as database:
            if _existing(database, code, person).seat:
                return
            taken = database.execute("SELECT count(*) FROM students WHERE room = ?", [code])
            if (seat := taken.fetchone()[0] + 1) > MAX_STUDENTS:
                raise InputError(f"This room is full, at {MAX_STUDENTS}. Ask for a second one.")
            shown = "".join(filter(str.isprintable, " ".join(nickname.split()))).strip()
            shown = shown[:MAX_NICKNAME] or f"Seat {seat}"
            query = "SELECT 1 FROM students WHERE room = ? AND nickname = ?"
            shown += f" ({seat})" if database.execute(query, [code, shown]).fetchone() else ""
            row = code, _digest(person), seat, shown
            database.execute("INSERT INTO students VALUES (?, ?, ?, ?)", row)

    def commit(self, code: str, person: str, round_id: int, commitment: Commitment) -> None:
        """The first commitment of a round stands."""
        with self._transaction() as database:
            room = _existing(database, code, person)
            if room.round.id != round_id or room.round.revealed:
                raise InputError("That round ended before your commitment came. Wait for the next.")
            if not room.seat or commitment.method not in METHODS:
                raise InputError("Join the room, and choose one of its methods.")
            row = round_id, room.seat, *vars(commitment).values(), room.round.truth(room.seat)
            database.execute("INSERT OR IGNORE INTO commitments VALUES (?, ?, ?, ?, ?, ?)", row)

    def board(self, room: Room) -> list[tuple[str, bool]]:
        """Each student's nickname, and whether they have committed."""
        with self._transaction() as database:
            found = database.execute(
                "SELECT nickname, method IS NOT NULL FROM students LEFT JOIN commitments"
                " ON round = ? AND commitments.seat = students.seat"
                " WHERE room = ? ORDER BY students.seat",
                [room.round.id, room.code],
            )
            return [(nickname, bool(has)) for nickname, has in found]

    def outcomes(self, code: str) -> list[Outcome]:
        """Of the revealed rounds alone."""
        with self._transaction() as database:
            found = database.execute(
                "SELECT number, scenario, seat, nickname, method, low, high, truth FROM rounds"
                " JOIN commitments ON round = id JOIN students USING (room, seat)"
                " WHERE room = ? AND revealed ORDER BY number, seat",
                [code],
            )
            return [Outcome(*row) for row in found]


def _led_by(database: sqlite3.Connection, person: str) -> str | None:
    row = database.execute("SELECT code FROM rooms WHERE lecturer = ?", [_digest(person)])
    return next((code for (code,) in row), None)


def _find(database: sqlite3.Connection, code: str, person: str) -> Room | None:
    row = database.execute(
        "SELECT prepared, lecturer = :person, students.seat, method, low, high,"
        " id, number, scenario, secret, revealed"
        " FROM rooms JOIN rounds ON rounds.room = code"
        " LEFT JOIN students ON students.room = code AND person = :person"
        " LEFT JOIN commitments ON round = id AND commitments.seat = students.seat"
        " WHERE code = :code ORDER BY id DESC LIMIT 1",
        {"code": code, "person": _digest(person)},
    ).fetchone()
    if row is None:
        return None
    prepared, leads, seat, method, low, high, *round_ = row
    commitment = Commitment(method, low, high) if method else None
    return Room(code, prepared, Round(*round_), bool(leads), seat, commitment)


def _existing(database: sqlite3.Connection, code: str, person: str) -> Room:
    if not (room := _find(database, code, person)):
        raise InputError("This room has closed. Ask the lecturer for the new link.")
    return room


def _as_lecturer(database: sqlite3.Connection, code: str, person: str) -> Room:
    if not (room := _existing(database, code, person)).is_lecturer:
        raise InputError("Only the lecturer can do that, in the browser that opened the room.")
    return room
