"""Sum up gcov's counts for the lines of src/, and fail if under 90% of them have run.

A line that is compiled once for each instruction set counts once. Nothing is left aside, not even
the code for hardware that the machine lacks.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
FLOOR = 0.9


def _read(build: Path) -> dict[Path, dict[int, bool]]:
    files: dict[Path, dict[int, bool]] = defaultdict(dict)
    for notes in build.resolve().rglob("*.gcno"):
        command = ["gcov", "--json-format", "--stdout", str(notes)]
        report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        for file in report["files"]:
            path = Path(report["current_working_directory"], file["file"]).resolve()
            for line in file["lines"] if path.is_relative_to(SOURCE) else []:
                lines, number = files[path.relative_to(SOURCE)], line["line_number"]
                lines[number] = lines.get(number, False) or line["count"] > 0
    return files


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with --coverage, whose tests have run")
    folders: dict[str, list[bool]] = defaultdict(list)
    for path, lines in _read(parser.parse_args().build).items():
        folders[f"src/{path.parent}"] += lines.values()
        folders["total"] += lines.values()
    for name, ran in sorted(folders.items()):
        print(f"{name:28} {sum(ran):6} of {len(ran):6} {sum(ran) / len(ran):7.1%}")
    return 0 if sum(folders["total"]) >= FLOOR * len(folders["total"]) > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
