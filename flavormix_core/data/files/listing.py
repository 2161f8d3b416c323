"""From what users type (a file, a folder, a glob or FILE:TREE) to the files that it names."""

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_FILES
from flavormix_core.paths import users_path

BINARY = r"\.(root(\.\d+)?|parquet|pq|h5|hdf5)"
TEXT = r"\.(csv|tsv|txt)(\.(gz|bz2|xz))?"


@dataclass(frozen=True)
class Listed:
    path: Path
    tree: str | None
    name: str  # as little of the path as tells it from the others
    given: int  # which of the arguments named it

    @property
    def partition(self) -> dict[str, float]:
        """Folders named like year=2018 are columns of a partitioned table."""
        found = (re.fullmatch(r"(\w+)=(-?\d+\.?\d*)", folder) for folder in self.path.parent.parts)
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
    parts, kept = [path.absolute().parts for path in paths], 1
    while len({each[-kept:] for each in parts}) < len(set(parts)):
        kept += 1
    return [str(Path(*each[-kept:])) for each in parts]


def _in_folder(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(
            f"The folder {quoted(Path(error.filename).name)} cannot be read: {error.strerror}."
        )

    for place, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        # Writers of partitioned tables keep their own notes under such names.
        folders[:] = [name for name in folders if name[0] not in "._"]
        yield from (Path(place, name) for name in names if name[0] not in "._")


def _matches(argument: str, notes: list[str]) -> list[Path]:
    path = users_path(argument)
    if is_glob(argument):
        matches = glob.iglob(str(path), recursive=True)  # noqa: PTH207, since it may be absolute
        roots = map(Path, itertools.islice(matches, MAX_FILES + 1))
        found = (file for root in roots for file in (_in_folder(root) if root.is_dir() else [root]))
        files = list(dict.fromkeys(itertools.islice(found, 10 * MAX_FILES)))
    elif os.path.isdir(path):  # noqa: PTH112, since Path's raises on a name that is too long
        everything = list(itertools.islice(_in_folder(path), 10 * MAX_FILES))
        kinds = (
            [f for f in everything if re.search(f"{kind}$", f.name, re.I)]
            for kind in (BINARY, TEXT)
        )
        files = next(filter(None, kinds), [])
        if files and (others := sorted(set(everything) - set(files))):
            notes.append(
                f"{len(others):,} other files in {quoted(path.name)} are not read, such as "
                f"{quoted(others[0].name)}."
            )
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
        if len(found) > MAX_FILES:
            raise InputError(
                f"There are more than {MAX_FILES:,} files, the limit. Merge them, or fit a part."
            )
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
