"""Writes crates/cli/layout.ld, which tells the linker what serving runs.

Usage: layout.py BINARIES, a folder with an unstripped release build. It needs valgrind, and
TOOLSIFT_CORPUS as the driver does. docs/architecture.md says when to run it.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
# The driver's smoke run makes a few more calls than this.
EVERY_CALL = 170
# The names of generic functions run to thousands of characters.
LONGEST = 200


def pattern(symbol: str) -> str:
    """Leaves out what differs between builds: crates' hashes, back references and suffixes."""
    name, *suffixes = symbol.split(".")
    if name.startswith("_R"):
        name = re.sub(r"(Cs\w{8,11}?_|B[0-9A-Za-z]{0,3}_)+", "*", name)
    return name[:LONGEST].rstrip("*") + "*" if suffixes or len(name) > LONGEST else name


def profile(binaries: Path, env: dict[str, str], *arguments: str) -> list[Counter[str]]:
    """How often each function was called, in each gateway that the driver starts."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for program in ["toolsift-fixture", "toolsift-relay"]:
            (folder / program).symlink_to(binaries / program)
        callgrind = "valgrind -q --tool=callgrind --demangle=no --compress-strings=no"
        callgrind += f" --separate-recs=1 --callgrind-out-file={shlex.quote(name)}/%p.out"
        toolsift = f'{shlex.quote(str(binaries / "toolsift"))} "$@"'
        wrapper = f'#!/bin/sh\n[ "$3" = serve ] && exec {callgrind} {toolsift}\nexec {toolsift}\n'
        (folder / "toolsift").write_text(wrapper)
        (folder / "toolsift").chmod(0o755)
        driver = ["cargo", "test", "--workspace", "--bench", "driver", "--", "--no-model"]
        subprocess.run([*driver, "--binaries", name, *arguments], check=True, cwd=ROOT, env=env)
        return [calls_in(file.read_text()) for file in folder.glob("*.out")]


def calls_in(profile: str) -> Counter[str]:
    calls: Counter[str] = Counter()
    for symbol, count in re.findall(r"^cfn=([A-Za-z_][\w.]*)\ncalls=(\d+)", profile, re.MULTILINE):
        calls[symbol] += int(count)
    return calls


def main() -> None:
    binaries = Path(sys.argv[1]).resolve()
    # With a made-up catalogue, nothing at the start runs as often as a call does.
    made_up = {name: value for name, value in os.environ.items() if name != "TOOLSIFT_CORPUS"}
    calling = profile(binaries, made_up, "--smoke", "calls", "remote")
    searching = profile(binaries, dict(os.environ), "memory")
    each_call = {pattern(name) for run in calling for name in run if run[name] >= EVERY_CALL}
    others = {pattern(name) for run in calling + searching for name in run} - each_call
    lines = ["/* Written by benches/layout.py. */", "SECTIONS { .text.hot : {"]
    for title, names in [("Each call", each_call), ("A start, searches and the log", others)]:
        lines += [f"/* {title} */", "*(", *(f".text.{name}" for name in sorted(names)), ")"]
    lines += ["/* Growing a table, for one */", "*(.text.unlikely.*)", "} } INSERT BEFORE .text;"]
    (ROOT / "crates/cli/layout.ld").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
