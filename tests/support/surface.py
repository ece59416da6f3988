"""What programs can depend on, a line each. As a script it prints that, for tests/released/."""

import json
import re
import subprocess

from support import ROOT, pyrometer


def flags():
    listed = re.findall(r"^  ([a-z]+)  ", pyrometer("--help").stdout, re.M)
    commands = [name for name in listed if name not in ("admin", "version")]
    commands += [f"admin {job}" for job in ("check", "backup", "delete", "compact", "migrate")]
    for command in commands:
        text = pyrometer(*command.split(), "--help").stdout
        for flag in re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M):
            yield f"flag {command} {flag}"


def messages():
    for path in sorted(ROOT.glob("proto/pyrometer/**/*.proto")):
        for name, body in re.findall(
            r"^(?:message|enum) (\w+) {(.*?)^}", path.read_text(), re.M | re.S
        ):
            for field in re.findall(r"^ +(\w[^/=\n]* = \d+)", body, re.M):
                yield f"field {name}: {field}"


def _declarations(node):
    name, inner = node.get("name", ""), [part for part in node.get("inner", []) if "name" in part]
    if node["kind"] == "FunctionDecl":
        yield f"function {name}: {node['type']['qualType']}"
    if node["kind"] == "RecordDecl" and inner:
        for place, field in enumerate(inner):
            yield f"struct {name} {place}: {field['type']['qualType']} {field['name']}"
        if inner[0]["name"] != "size":
            yield f"struct {name} has {len(inner)} fields"
    if node["kind"] == "EnumDecl":
        value = -1
        for constant in inner:
            given = [each["value"] for each in constant.get("inner", []) if "value" in each]
            value = int(given[0]) if given else value + 1
            yield f"constant {constant['name']} = {value}"


def header():
    path = ROOT / "include/pyrometer.h"
    command = ["clang", "-fsyntax-only", "-Xclang", "-ast-dump=json", path]
    for node in json.loads(subprocess.check_output(command))["inner"]:
        if re.fullmatch(r"pyro_\w*[^_]", node.get("name", "")):
            yield from _declarations(node)
    for macro in re.findall(r"^#define (PYRO_\w*[A-Z])\b", path.read_text(), re.M):
        yield f"macro {macro}"


def everything():
    return [*flags(), *messages(), *header()]


if __name__ == "__main__":
    print(*everything(), sep="\n")
