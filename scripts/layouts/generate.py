"""Adds an interpreter's layout, taken from its headers, to src/runtime/LANGUAGE/layouts.inc.

The probe LANGUAGE.c is compiled against the headers and run. It prints one row: see probe.h.
"""

import argparse
import difflib
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEADING = "// Written by ./dev layouts from each version's headers. Do not edit.\n"
ROW = re.compile(r"^// ([^\n]+) \(([^\n]+)\)\n\{\n(.*?)\n\},$", re.MULTILINE | re.DOTALL)
FIELD = re.compile(r"\.(\S+) = ([^,]+),")
WIDTH = 100

Fields = list[tuple[str, str]]
Table = dict[str, dict[str, Fields]]  # by the row's name, then by architecture


def output_of(command: list[str]) -> str:
    try:
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{command[0]} failed: {error}")


def probe(args: argparse.Namespace) -> tuple[str, str, Fields]:
    """Returns the row's name, its architecture and its fields."""
    compiler = shlex.split(args.cc)
    flags = [f"-I{folder}" for folder in args.include_dirs] + [f"-D{d}" for d in args.define]
    if args.emulator:
        flags.append("-static")
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/probe"
        source = str(HERE / f"{args.language}.c")
        output_of([*compiler, "-w", "-D_GNU_SOURCE", *flags, source, "-o", program])
        name, *lines = output_of([*shlex.split(args.emulator), program]).splitlines()
    architecture = output_of([*compiler, "-dumpmachine"]).split("-")[0]
    pairs = (line.partition(" ") for line in lines)
    return name, architecture, [(field, value) for field, _, value in pairs]


def parse(text: str) -> Table:
    table: Table = {}
    for name, architectures, body in ROW.findall(text):
        for architecture in architectures.split(", "):
            table.setdefault(name, {})[architecture] = FIELD.findall(body)
    return table


def variants(row: dict[str, Fields]) -> list[tuple[list[str], Fields]]:
    """Groups the architectures that agree."""
    groups: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for architecture in sorted(row):
        groups.setdefault(tuple(row[architecture]), []).append(architecture)
    return [(architectures, list(fields)) for fields, architectures in groups.items()]


def initialiser(fields: Fields) -> str:
    lines = ["   "]
    for field, value in fields:
        item = f" .{field} = {value},"
        if len(lines[-1] + item) > WIDTH:
            lines.append("   ")
        lines[-1] += item
    return "{\n" + "\n".join(lines) + "\n},\n"


def version_order(name: str) -> list[str]:
    return [part.zfill(8) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def render(table: Table) -> str:
    """A row serves every architecture, unless two have been seen to differ."""
    parts = [HEADING]
    for name in sorted(table, key=version_order):
        groups = variants(table[name])
        for architectures, fields in groups:
            text = f"// {name} ({', '.join(architectures)})\n{initialiser(fields)}"
            if len(groups) > 1:
                condition = " || ".join(f"defined(__{a}__)" for a in architectures)
                text = f"#if {condition}\n{text}#endif\n"
            parts.append(text)
    return "\n".join(parts)


def differences(table: Table, name: str, architecture: str, fields: Fields) -> str:
    """Compares with the row that a build for this architecture would get."""
    groups = variants(table.get(name, {}))
    known = [f for architectures, f in groups if len(groups) == 1 or architecture in architectures]
    if not known:
        return f"there is no row {name} for {architecture}"
    old, new = ([f"{field} = {value}" for field, value in side] for side in (known[0], fields))
    return "\n".join(difflib.unified_diff(old, new, f"row {name}", "headers", lineterm="", n=0))


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev layouts", description=__doc__)
    parser.add_argument("language", choices=sorted(path.stem for path in HERE.glob("*.c")))
    parser.add_argument("include_dirs", nargs="+", metavar="INCLUDE_DIR")
    parser.add_argument("-D", dest="define", action="append", default=[], metavar="MACRO[=VALUE]")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if rows differ")
    parser.add_argument("--cc", default="cc", help="such as aarch64-linux-gnu-gcc; may have flags")
    parser.add_argument("--emulator", default="", help="runs the probe, such as qemu-aarch64")
    return parser.parse_intermixed_args()


def main() -> None:
    args = arguments()
    path = HERE.parents[1] / "src" / "runtime" / args.language / "layouts.inc"
    table = parse(path.read_text() if path.exists() else "")
    name, architecture, fields = probe(args)
    if args.check:
        sys.exit(differences(table, name, architecture, fields) or None)

    row = table.setdefault(name, {})
    for other in [a for a in row if a != architecture]:
        if [field for field, _ in row[other]] != [field for field, _ in fields]:
            print(f"{name} for {other} has other fields, and is dropped", file=sys.stderr)
            del row[other]
    row[architecture] = fields
    path.write_text(render(table))
    print(f"{args.language} {name} ({architecture})", file=sys.stderr)


if __name__ == "__main__":
    main()
