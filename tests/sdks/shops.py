"""Installs an SDK and builds the shop with it.

Every shop takes the server's URL and a number of milliseconds. It is the service "shop" with the
tag region=eu-west. It spends that CPU time in `checkout` and a third of it in `browse`, each under
the tag `route`, and prints "spent ROUTE CPU_NS WALL_NS" for both. Where the SDK can tell, it also
allocates in `restock` and waits for a lock.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).parent
CACHE = SOURCES.parents[1] / ".cache" / "sdks"

JAVA_VERSION = "2.9.2"
PYTHON_VERSION = "1.4.0"
JAR_SHA256 = {
    "0.11.5": "e4197220cc3d5de8ad7a211e7b8919019598d60beecf03f7fcff1ceda443193c",
    "0.12.2": "0fd68fa835010fb9675be4266b69f61575ae9753c1e2f9e6648632cdc2b94072",
    "2.9.2": "ad738199a90734f7b8392bae1ab892027d411acb953ef1f00cd6e8e7c669ff8f",
}


class TooOld(Exception):
    """A toolchain is older than its SDK needs."""


@dataclass
class Shop:
    folder: Path
    command: list
    env: dict = field(default_factory=dict)
    # False: it cannot wait for its last upload, so it runs until it is given a line of input.
    ends_by_itself: bool = True

    def start(self, url, millis):
        return subprocess.Popen(
            [*self.command, url, str(millis)],
            cwd=self.folder,
            env={"PATH": os.environ["PATH"], "PYROSCOPE_SERVER_ADDRESS": url, **self.env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def require(oldest, *command):
    def numbers(text):
        return [int(part) for part in re.search(r"\d+(\.\d+)+", text)[0].split(".")]

    found = run(*command).strip()
    if numbers(found) < numbers(oldest):
        raise TooOld(f"the SDK needs {Path(command[0]).name} {oldest}, and this is {found}")


def require_go():
    require("1.25", "go", "version")


def require_rust():
    require("1.89", "rustc", "--version")


def go(folder, source="."):
    require_go()
    run("go", "build", "-trimpath", "-buildvcs=false", "-o", folder / "shop", source,
        cwd=SOURCES / "go")  # fmt: skip
    return Shop(folder, [folder / "shop"])


def agent_jar(version):
    jar = CACHE / f"agent-{version}.jar"
    if not jar.exists():
        run("mvn", "--batch-mode", "org.apache.maven.plugins:maven-dependency-plugin:2.8:copy",
            f"-Dartifact=io.pyroscope:agent:{version}", f"-DoutputDirectory={CACHE}")  # fmt: skip
    if hashlib.sha256(jar.read_bytes()).hexdigest() != JAR_SHA256[version]:
        raise RuntimeError(f"{jar} is not the jar that was pinned")
    return jar


def java(folder, version=JAVA_VERSION, **settings):
    """`settings` are the agent's variables, less their prefix and in lower case."""
    jar = shutil.copyfile(agent_jar(version), folder / "pyroscope.jar")
    main = "old/Shop.java" if version.startswith("0.") else "Shop.java"
    run("javac", "-Xlint:all", "-Werror", "-cp", jar, "-d", folder, main, "Work.java",
        cwd=SOURCES / "java")  # fmt: skip
    settings = {"application_name": "shop", "labels": "region=eu-west", **settings}
    env = {f"PYROSCOPE_{name.upper()}": value for name, value in settings.items()}
    # A recording holds the system properties.
    neutral = [f"-Djava.io.tmpdir={folder}", f"-Duser.home={folder}", "-Duser.name=shop"]
    command = ["java", *neutral, f"-javaagent:{jar}", "-cp", folder, "Shop"]
    return Shop(folder, command, env, ends_by_itself=False)


def python(folder, version=PYTHON_VERSION):
    require("3.10", sys.executable, "--version")
    packages = folder / f"{version}-{sys.implementation.cache_tag}"
    if not packages.exists():
        run(sys.executable, "-m", "pip", "install", "--no-input", "--only-binary=:all:",
            "--target", packages, f"pyroscope-io=={version}")  # fmt: skip
    script = shutil.copy(SOURCES / "python" / "shop.py", folder)
    env = {"PYTHONPATH": str(packages)}
    return Shop(folder, [sys.executable, script], env, ends_by_itself=False)


def node(folder, version=None):
    """Without a version, it installs what the lock file says."""
    require("20.20.2", "node", "--version")
    shutil.copytree(SOURCES / "node", folder, dirs_exist_ok=True)
    wanted = ["install", f"@pyroscope/nodejs@{version}"] if version else ["ci"]
    run("npm", *wanted, "--ignore-scripts", "--prefer-offline", cwd=folder)
    if version and version.startswith("0.2."):
        # Its profiler ships as source. The headers are beside Node.js itself.
        prefix = Path(shutil.which("node")).resolve().parents[1]
        env = {"npm_config_build_from_source": "true", "npm_config_nodedir": str(prefix)}
        run("npm", "rebuild", "pprof", cwd=folder, env={**os.environ, **env})
        return Shop(folder, ["node", "old/shop.js"])
    return Shop(folder, ["node", "shop.js"], {"DEBUG": "pyroscope"})


def compile_rust(source, *flags, **variables):
    require_rust()
    target = CACHE / "cargo" / source
    run("cargo", "rustc", "--locked", "--target-dir", target, "--", *flags,
        cwd=SOURCES / "rust" / source, env={**os.environ, **variables})  # fmt: skip
    return target / "debug" / "shop"


def rust(folder, source="."):
    return Shop(folder, [shutil.copy(compile_rust(source), folder)])
