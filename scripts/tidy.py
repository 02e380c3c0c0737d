"""Runs clang-tidy on source files, in the batches of a unity build, and with their large headers precompiled.

    tidy.py BUILD_FOLDER CLANG_TIDY CLANG_SCAN_DEPS FILE...

A file is checked alone unless all of its batch is named. It is then an error if it leans on another's #include.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# Files that include the same ones of these, and are compiled alike, form a group.
LARGE_HEADERS = (
    "fmt/format.h",
    "ir/builder.hpp",
    "ir/ir.hpp",
    "sublet/error.hpp",
    "sublet/sublet.hpp",
    "support/test.hpp",
)
# Precompiling costs about as much as it saves on two files.
SMALLEST_GROUP = 4


@dataclass(frozen=True)
class Group:
    headers: tuple[str, ...]
    language_flags: tuple[str, ...]


def compile_commands(build: Path) -> dict[str, list[str]]:
    """Each file's compiler and flags. A file that is compiled in several ways is left out."""
    commands: dict[str, list[list[str]]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        commands[os.path.realpath(entry["file"])].append(words[: words.index("-o")])
    return {file: ways[0] for file, ways in commands.items() if len(ways) == 1}


def large_headers(build: Path, scanner: str) -> dict[str, tuple[str, ...]]:
    """Those that each file includes. The scanner's errors are left for clang-tidy to report."""
    rules = subprocess.run(
        [scanner, f"--compilation-database={build}/compile_commands.json"], capture_output=True, text=True
    ).stdout
    headers = {}
    for rule in rules.replace("\\\n", "").splitlines():
        _, file, *included = shlex.split(rule)
        headers[os.path.realpath(file)] = tuple(
            header for header in LARGE_HEADERS if any(path.endswith(f"/{header}") for path in included)
        )
    return headers


def files_in(batch: str) -> list[str]:
    return [os.path.realpath(file) for file in re.findall(r'^#include "(.*)"', Path(batch).read_text(), re.MULTILINE)]


def may_have_unused_names(file: str) -> bool:
    """clang-tidy looks for unused `using` declarations and aliases only in the main file, so not in a batch."""
    code = re.sub(r'"(?:\\.|[^"\\\n])*"|//.*', "", Path(file).read_text())
    names = re.findall(r"^using [\w:]+::(\w+);", code, re.MULTILINE) + re.findall(r"\bnamespace (\w+) =", code)
    return not all(re.search(rf"(?<!::)(?<!namespace )\b{name}\b", code) for name in names)


def run(command: list[str]) -> bool:
    """Prints a failure in one piece, so that those of two files are not mixed."""
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def precompile(headers: tuple[str, ...], command: list[str], output: Path) -> bool:
    source = output.with_suffix(".hpp")
    source.write_text("".join(f"#include <{header}>\n" for header in headers))
    return run([*command, "-w", "-fpch-instantiate-templates", "-x", "c++-header", str(source), "-o", str(output)])


def main(build: Path, tidy: str, scanner: str, files: list[str]) -> bool:
    commands = compile_commands(build)
    headers = large_headers(build, scanner)
    alone: dict[str, list[str]] = {}
    for batch in [file for file in commands if Path(file).parent.name == "Unity"]:
        members = files_in(batch)
        named = [file for file in members if file in files]
        files = [file for file in files if file not in named]
        if named == members:
            # The long jobs come first, so that none is left running by itself at the end.
            files.insert(0, batch)
            named = [file for file in named if may_have_unused_names(file)]
        alone |= {file: [tidy, "--quiet", file, "--", *commands[batch][1:]] for file in named}

    groups: dict[Group, list[str]] = defaultdict(list)
    for file in files:
        if file in commands and headers.get(file):
            flags = [flag for flag in commands[file] if flag.startswith(("-D", "-O", "-f", "-m", "-pthread", "-std"))]
            groups[Group(headers[file], tuple(flags))].append(file)

    checks = {file: [tidy, "-p", str(build), "--quiet", file] for file in files} | alone
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        precompiled = []
        for number, (group, members) in enumerate(groups.items()):
            if len(members) < SMALLEST_GROUP:
                continue
            output = build / f"group_{number}.pch"
            # One member goes without, for the checks that watch the preprocessor read the headers.
            first, *others = members
            precompiled.append(pool.submit(precompile, group.headers, commands[first], output))
            for file in others:
                checks[file] += ["--extra-arg=-include-pch", f"--extra-arg={output}"]
        if not all([job.result() for job in precompiled]):
            return False
        return all(list(pool.map(run, checks.values())))


if __name__ == "__main__":
    folder, clang_tidy, clang_scan_deps, *paths = sys.argv[1:]
    passed = main(Path(folder).resolve(), clang_tidy, clang_scan_deps, [os.path.realpath(path) for path in paths])
    sys.exit(0 if passed else 1)
