"""Check that includes run down the layers, and that no folders include each other in a cycle.

Usage: check_includes.py ROOT. It prints each fault, and exits with 1 if there is any.
A subfolder counts as a folder of its own, apart from its parent. The one exception is `detail`
among the public headers, which holds the private parts of the headers beside it.
"""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

# Highest first. Tests and benchmarks may include anything, and no layer may include them.
LAYERS = ("api", "actors", "transport", "memory")
TOP_FOLDERS = ("tests", "bench", *LAYERS)
PUBLIC_HEADERS = Path("api/include")
SOURCE_SUFFIXES = (".c", ".cpp", ".h", ".hpp")
DIRECTIVE = re.compile(r'\s*#\s*include\s*(?P<opening>["<])(?P<name>[^">]+)')


@dataclass(frozen=True)
class Include:
    """One directive that names a file of the project. Both paths are relative to the root."""

    source: Path
    line: int
    header: Path

    def __str__(self) -> str:
        return f"{self.source}:{self.line} includes {self.header}"


def resolve(root: Path, source: Path, name: str, is_quoted: bool) -> Path | None:
    """Find a header as the compiler would. System headers and generated ones give None."""
    folders = [source.parent] if is_quoted else []
    for folder in [*folders, Path(), PUBLIC_HEADERS]:
        header = Path(os.path.normpath(folder / name))
        if header.parts[0] in TOP_FOLDERS and (root / header).is_file():
            return header
    return None


def read_includes(root: Path) -> Iterator[Include]:
    for path in sorted(path for layer in LAYERS for path in (root / layer).rglob("*")):
        if path.suffix not in SOURCE_SUFFIXES:
            continue
        source = path.relative_to(root)
        for line, text in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
            found = DIRECTIVE.match(text)
            if found and (header := resolve(root, source, found["name"], found["opening"] == '"')):
                yield Include(source, line, header)


def runs_upward(include: Include) -> bool:
    return TOP_FOLDERS.index(include.header.parts[0]) < TOP_FOLDERS.index(include.source.parts[0])


def folder_of(file: Path) -> Path:
    is_detail = file.is_relative_to(PUBLIC_HEADERS) and file.parent.name == "detail"
    return file.parent.parent if is_detail else file.parent


def find_cycles(includes: list[Include]) -> Iterator[list[Include]]:
    """Give cycles that share no step, each as one include for every step from folder to folder."""
    steps = {
        (folder_of(each.source), folder_of(each.header)): each
        for each in reversed(includes)
        if folder_of(each.source) != folder_of(each.header)
    }
    while True:
        sorter: TopologicalSorter[Path] = TopologicalSorter()
        for user, used in steps:
            sorter.add(used, user)
        try:
            sorter.prepare()
        except CycleError as error:
            yield [steps.pop(step) for step in pairwise(error.args[1])]
        else:
            return


def find_faults(root: Path) -> list[str]:
    includes = list(read_includes(root))
    if not includes:
        return [f"{root} has no sources that include each other"]
    order = " -> ".join(LAYERS)
    faults = [f"{each}, against the order {order}" for each in includes if runs_upward(each)]
    for cycle in find_cycles([each for each in includes if not runs_upward(each)]):
        faults.append("\n  ".join(["Folders include each other in a cycle:", *map(str, cycle)]))
    return faults


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if faults := find_faults(Path(sys.argv[1])):
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
