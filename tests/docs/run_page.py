"""run_page.py PAGE BIN: does what a page of the manual says, with the programs in BIN.

A code block whose first line ends in `file=NAME` is added to that file. In a `console` block, each
line that starts with `$ ` is a command, and the lines below it must be among its output, in order.
There `...` stands for any text. All commands run in one shell, and none may fail.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SEPARATOR = "--- next command ---"
TIME_LIMIT_SECONDS = 150


def read_page(page: Path) -> tuple[str, list[tuple[str, list[str]]]]:
    """Returns a script, and each of its commands with the lines that it must print."""
    script = "set -e\nexec 2>&1\n"
    commands: list[tuple[str, list[str]]] = []
    for language, name, body in BLOCK.findall(page.read_text()):
        if name:
            script += f"cat >>{name} <<'END OF FILE'\n{body}END OF FILE\n"
        for line in body.splitlines() if language == "console" else []:
            if line.startswith("$ "):
                script += f"echo '{SEPARATOR}'\n{line[2:]}\n"
                commands.append((line[2:], []))
            elif line.strip():
                commands[-1][1].append(line)
    return script, commands


def run(script: str, programs: Path) -> tuple[int, str]:
    """Whatever the script leaves running is ended."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        shell = subprocess.Popen(
            ["bash", "-c", script],
            cwd=folder,
            env={**os.environ, "PATH": f"{programs}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            start_new_session=True,
        )
        try:
            status = shell.wait(TIME_LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            status = 124
        try:
            os.killpg(shell.pid, signal.SIGTERM)
        except ProcessLookupError:
            pass
        output.seek(0)
        return status, output.read()


def first_missing(expected: list[str], output: str) -> str | None:
    lines = iter(output.splitlines())
    for line in expected:
        pattern = ".*".join(re.escape(part) for part in " ".join(line.split()).split("..."))
        if not any(re.fullmatch(pattern, " ".join(each.split())) for each in lines):
            return line
    return None


def main() -> None:
    script, commands = read_page(Path(sys.argv[1]))
    if not commands:
        sys.exit("the page has no command")
    status, output = run(script, Path(sys.argv[2]))
    if status != 0:
        sys.exit(f"{output}\nthe last command ended with status {status}")
    for (command, expected), printed in zip(commands, output.split(SEPARATOR)[1:], strict=True):
        if missing := first_missing(expected, printed):
            sys.exit(f"{command}{printed}\nlacks the line: {missing}")


if __name__ == "__main__":
    main()
