"""From what users type (a file, a folder, a glob or FILE:TREE) to the files that it names."""

import glob
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_FILES
from flavormix_core.paths import users_path

BINARY = r"\.(root(\.\d+)?|parquet|pq|h5|hdf5)"
TEXT = r"\.(csv|tsv|txt)(\.(gz|bz2|xz))?"
PARTITION = re.compile(r"(\w+)=(-?\d+\.?\d*)")
WRITERS_FOLDERS = ("_temporary", "_delta_log", "__MACOSX")  # their tables are no events


@dataclass(frozen=True)
class Listed:
    path: Path
    tree: str | None
    name: str  # as little of the path as tells it from the others
    given: int  # which of the arguments named it

    @property
    def partition(self) -> dict[str, float]:
        """Folders named like year=2018 are columns of a partitioned table."""
        found = map(PARTITION.fullmatch, self.path.parent.parts)
        return {match[1]: float(match[2]) for match in found if match}


def split_tree(argument: str) -> tuple[str, str | None]:
    match = re.fullmatch(rf"(.+{BINARY}):(?P<tree>[^:]+)", argument, re.IGNORECASE | re.DOTALL)
    return (
        (match[1], match["tree"]) if match and not os.path.lexists(argument) else (argument, None)
    )


def is_glob(argument: str) -> bool:
    return glob.escape(argument) != argument and not os.path.lexists(users_path(argument))


def shortest_names(paths: Sequence[Path]) -> list[str]:
    """A whole path would say who ran the fit, and where."""
    parts = [path.parts for path in paths]
    depths = (len(p) - i for p in parts for i, name in enumerate(p) if PARTITION.fullmatch(name))
    kept = max(depths, default=1)
    while len({each[-kept:] for each in parts}) < len(set(parts)):
        kept += 1
    return [str(Path(*each[-kept:])) for each in parts]


def _in_folder(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(
            f"The folder {quoted(Path(error.filename).name)} cannot be read: {error.strerror}."
        )

    for place, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if name[0] != "." and name not in WRITERS_FOLDERS]
        yield from (Path(place, name) for name in names if name[0] != ".")


def _within_limit(files: Iterable[Path]) -> list[Path]:
    if len(found := list(itertools.islice(files, MAX_FILES + 1))) > MAX_FILES:
        raise InputError(
            f"There are more than {MAX_FILES:,} files, the limit. Merge them, or fit a part."
        )
    return found


def _tables_in(folder: Path, notes: list[str]) -> list[Path]:
    everything = _within_limit(_in_folder(folder))
    kinds = ([f for f in everything if re.search(f"{k}$", f.name, re.I)] for k in (BINARY, TEXT))
    files: list[Path] = next(filter(None, kinds), [])
    if files and (others := sorted(set(everything) - set(files))):
        notes.append(
            f"{len(others):,} other files in {quoted(folder.name)} are not read, such as "
            f"{quoted(others[0].name)}."
        )
    return files


def _matches(argument: str, notes: list[str]) -> list[Path]:
    path = users_path(argument)
    if is_glob(argument):
        matches = glob.iglob(str(path), recursive=True)  # noqa: PTH207, since it may be absolute
        found = (_tables_in(m, notes) if m.is_dir() else [m] for m in map(Path, matches))
        files = list(dict.fromkeys(_within_limit(itertools.chain.from_iterable(found))))
    elif os.path.isdir(path):  # noqa: PTH112, since Path's raises on a name that is too long
        files = _tables_in(path, notes)
    else:
        return [path]
    if not files:
        raise InputError(f"{quoted(argument)} names no file of events. Check the path.")
    # Part 10 comes after part 9.
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(12), str(file)))


def list_files(arguments: Sequence[str], tree: str | None) -> tuple[list[Listed], list[str]]:
    """With notes on what was passed over."""
    found, notes = [], list[str]()
    for given, argument in enumerate(arguments):
        pattern, own_tree = split_tree(argument)
        found += [(path, own_tree or tree, given) for path in _matches(pattern, notes)]
        _within_limit(path for path, _, _ in found)
    names = shortest_names([path for path, _, _ in found])
    listed = [
        Listed(path, own, f"{name}:{own}" if own and len(found) > 1 else name, given)
        for (path, own, given), name in zip(found, names, strict=True)
    ]
    seen = set()
    for file in listed if len(listed) > 1 else ():
        if (key := (os.path.realpath(file.path), file.tree)) in seen:
            raise InputError(
                f"{quoted(file.name)} is named twice, so its events would be duplicates. Name it "
                "once."
            )
        seen.add(key)
    return listed, notes
