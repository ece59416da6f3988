"""Builds and starts the shop, a program that exists for .NET, Node.js and the JVM alike."""

import json
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from support import runtimes
from support.profiling import PROGRAMS, open_folder

SCRIPT = PROGRAMS / "node" / "shop.js"
FRAME_POINTERS = "-XX:+PreserveFramePointer"
NODE_FLAGS = ["--perf-basic-prof", "--interpreted-frames-native-stack"]


@dataclass(frozen=True)
class Shop:
    language: str
    program: Path
    words: tuple  # between the runtime's options and the scenario
    prefix: str = ""  # of the names of its functions

    def command(self, scenario, seconds, *options):
        return [str(word) for word in (self.program, *options, *self.words, scenario, seconds)]

    def truth(self, stdout):
        """Returns the seconds that the program measured for each function, by its frame's name."""
        spent = json.loads(stdout.splitlines()[-1])
        return {self.frame(name): seconds for name, seconds in spent.items()}

    def frame(self, function):
        if self.language == "dotnet":
            function = function.capitalize()
        return (
            "shop.Shop$Basket.pay"
            if (self.language, function) == ("java", "pay")
            else self.prefix + function
        )


def _newest(folders):
    return max(folders, key=lambda folder: [int(part) for part in folder.name.split(".")])


# The compiler alone takes a fraction of the time of a project's build, and restores no packages.
def _for_dotnet(dotnet):
    root, output = dotnet.parent, open_folder() / "shop.dll"
    framework = _newest(root.glob("shared/Microsoft.NETCore.App/*"))
    compiler = _newest(root.glob("sdk/*")) / "Roslyn" / "bincore" / "csc.dll"
    assemblies = _newest(root.glob("packs/Microsoft.NETCore.App.Ref/*")).glob("ref/*/*.dll")
    flags = ["-nologo", "-optimize", "-unsafe", f"-out:{output}", *(f"-r:{a}" for a in assemblies)]
    subprocess.run([dotnet, compiler, *flags, PROGRAMS / "dotnet" / "Shop.cs"], check=True)
    options = {
        "framework": {"name": "Microsoft.NETCore.App", "version": framework.name},
        "configProperties": {"System.Globalization.Invariant": True},
    }
    output.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
    return Shop("dotnet", dotnet, (output,), "Shop.Program.")


def _for_java(java):
    output = open_folder()
    javac = [java.with_name("javac"), "-J-XX:TieredStopAtLevel=1", "-d", output]
    subprocess.run([*javac, PROGRAMS / "java" / "Shop.java"], check=True)
    return Shop("java", java, ("-cp", output, "shop.Shop"), "shop.Shop.")


def _for_node(node):
    copy = open_folder() / SCRIPT.name  # where any user may read it
    copy.write_bytes(SCRIPT.read_bytes())
    return Shop("node", node, (copy,))


@cache
def build(runtime):
    builders = {"dotnet": _for_dotnet, "java": _for_java, "node": _for_node}
    return builders[runtime.name.split("-")[0]](runtime.path)


def shops(*languages):
    """Makes a fixture that gives the shop for each chosen version of some languages."""
    names = [name for language in languages for name in runtimes.chosen(language)]

    @pytest.fixture(
        params=[pytest.param(name, marks=pytest.mark.runtimes) for name in names], scope="module"
    )
    def fixture(request):
        return build(runtimes.find(request.param))

    return fixture


def maps_in(folder):
    """Returns the names of the files that runtimes write for profilers."""
    patterns = ["perf-*.map", "jit-*.dump", "isolate-*.log", ".attach_pid*"]
    return {path.name for pattern in patterns for path in Path(folder).glob(pattern)}
