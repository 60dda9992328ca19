"""Run the `console` blocks of the docs, and write their real output under each command: python tools/examples.py."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def shell(command: str, folder: Path) -> subprocess.CompletedProcess[str]:
    """In a folder that has sample_data, with this Python's regcli on the PATH."""
    if not (folder / "sample_data").exists():
        (folder / "sample_data").symlink_to(ROOT / "sample_data")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "80",
    }
    return subprocess.run(
        ["sh", "-c", command],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def with_real_output(page: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:

        def rerun(block: re.Match[str]) -> str:
            lines = []
            for command in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)", block[1]):
                output = shell(command, Path(folder)).stdout.strip("\n")
                lines += [f"$ {command}", *(line.rstrip() for line in output.splitlines())]
            return "```console\n" + "\n".join(lines) + "\n```"

        return re.sub(r"(?s)```console\n(.*?)```", rerun, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for each in PAGES:
        each.write_text(with_real_output(each), encoding="utf-8")
