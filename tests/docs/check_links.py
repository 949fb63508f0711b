"""check_links.py PAGE...: lists the links in Markdown pages that lead to no file or heading."""

import re
import sys
from pathlib import Path

CODE_BLOCK = re.compile(r"^```.*?^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https:)([^)#\s]*)(?:#([^)]+))?\)")
HEADING = re.compile(r"^#+ (.*)$", re.MULTILINE)


def prose_of(page: Path) -> str:
    return CODE_BLOCK.sub("", page.read_text())


def anchors_of(page: Path) -> set[str]:
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        for title in HEADING.findall(prose_of(page))
    }


def broken_links(page: Path) -> list[str]:
    broken = []
    for path, anchor in LINK.findall(prose_of(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page}: nothing is at {path}#{anchor}")
    return broken


if __name__ == "__main__":
    sys.exit("\n".join(each for page in sys.argv[1:] for each in broken_links(Path(page))) or None)
