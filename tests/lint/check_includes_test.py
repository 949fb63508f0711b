"""Run check_includes.py on small trees, to show that it fails where it should."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECK = Path(__file__).with_name("check_includes.py")


def check(tree: dict[str, str]) -> tuple[int, str]:
    """`tree` gives each file and the one header that it includes, if any."""
    with tempfile.TemporaryDirectory() as root:
        for name, header in tree.items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"#include {header}\n" if header else "")
        run = subprocess.run(
            [sys.executable, CHECK, root], capture_output=True, text=True, check=False
        )
    return run.returncode, run.stderr


class CheckIncludes(unittest.TestCase):
    def assert_fails(self, tree: dict[str, str], *phrases: str) -> None:
        status, message = check(tree)
        self.assertEqual(status, 1)
        for phrase in phrases:
            self.assertIn(phrase, message)

    def test_includes_that_run_down_or_stay_in_a_folder_pass(self) -> None:
        tree = {
            "api/a.cpp": '"actors/x/b.hpp"',
            "actors/x/b.hpp": '"actors/y/c.hpp"',
            "actors/y/c.hpp": '"actors/y/d.hpp"',
            "actors/y/d.hpp": '"memory/e.hpp"',
            "memory/e.hpp": "<vector>",
        }
        self.assertEqual(check(tree), (0, ""))

    def test_a_cycle_of_folders_fails_though_no_files_form_one(self) -> None:
        tree = {f"actors/{folder}/leaf.hpp": "" for folder in "xyz"}
        for user, used in zip("xyz", "yzx"):
            tree[f"actors/{user}/a.cpp"] = f'"actors/{used}/leaf.hpp"'
        self.assert_fails(tree, "cycle", "actors/z/a.cpp:1 includes actors/x/leaf.hpp")

    def test_a_folder_and_its_subfolder_can_form_a_cycle(self) -> None:
        tree = {"transport/a.hpp": '"tcp/b.hpp"', "transport/tcp/b.hpp": '"../a.hpp"'}
        self.assert_fails(tree, "cycle")

    def test_only_the_public_headers_are_one_folder_with_their_details(self) -> None:
        for folder, status in (("api/include/herald", 0), ("actors", 1)):
            tree = {f"{folder}/a.hpp": '"detail/b.hpp"', f"{folder}/detail/b.hpp": '"../a.hpp"'}
            self.assertEqual(check(tree)[0], status)

    def test_an_include_of_a_higher_layer_fails(self) -> None:
        tree = {"memory/a.hpp": '"transport/b.hpp"', "transport/b.hpp": ""}
        self.assert_fails(tree, "memory/a.hpp:1 includes transport/b.hpp, against the order")

    def test_the_public_headers_belong_to_the_top_layer(self) -> None:
        tree = {"actors/a.hpp": "<herald/b.hpp>", "api/include/herald/b.hpp": ""}
        self.assert_fails(tree, "against the order")

    def test_no_layer_may_include_a_test(self) -> None:
        self.assert_fails({"api/a.hpp": '"tests/b.hpp"', "tests/b.hpp": ""}, "against the order")

    def test_a_root_with_no_sources_fails(self) -> None:
        self.assert_fails({}, "no sources")


if __name__ == "__main__":
    unittest.main()
