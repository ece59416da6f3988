"""The manual's examples for the stock SDKs, each in the least program that can hold it."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import manual
from support.scraping import eventually
from support.server import Server

from sdks import shops
from sdks.outcome import result_or_skip

pytestmark = pytest.mark.timeout(3600)


def installed(name):
    (shops.CACHE / name).mkdir(parents=True, exist_ok=True)
    return getattr(shops, name)(shops.CACHE / name)


def go(folder, code):
    shops.require_go()
    for name in "go.mod", "go.sum":
        shutil.copy(shops.SOURCES / "go" / name, folder)
    (folder / "main.go").write_text(f"""package main
        import ("context"; "time"; "github.com/grafana/pyroscope-go")
        func checkout() {{ for range 1 << 28 {{}}; time.Sleep(time.Hour) }}
        func main() {{ ctx := context.Background(); {code} }}""")
    shops.run("go", "build", "-trimpath", "-buildvcs=false", "-o", "shop", cwd=folder)
    return "./shop"


def java(folder, code):
    shutil.copy(shops.agent_jar(shops.JAVA_VERSION), folder / "pyroscope.jar")
    (folder / "Shop.java").write_text(f"""import io.pyroscope.labels.v2.*;
        class Shop {{
            static volatile long sink;
            static void checkout() {{
                while (sink < 30_000_000) sink++;
                while (true) java.util.concurrent.locks.LockSupport.park();
            }}
            public static void main(String[] words) {{ {code} }}
        }}""")
    shops.run("javac", "-cp", "pyroscope.jar", "Shop.java", cwd=folder)
    shops.run("jar", "cfe", "shop.jar", "Shop", "Shop.class", cwd=folder)
    return manual.examples("sh", "sdks")[0][1].replace("http://localhost:4040", "$URL")


def js(folder, code):
    work = "function checkout() { for (const end = Date.now() + 300; Date.now() < end; ); }"
    (folder / "shop.js").write_text(f"{work}\n{code}\nsetInterval(() => {{}}, 1000);")
    # It would upload after a minute.
    modules = installed("node").folder / "node_modules"
    return f"PYROSCOPE_FLUSH_INTERVAL_MS=2000 NODE_PATH={modules} node shop.js"


def python(folder, code):
    (folder / "shop.py").write_text(f"def checkout(): sum(range(3 * 10**7)); input()\n{code}")
    return f"PYTHONPATH={installed('python').env['PYTHONPATH']} {sys.executable} shop.py"


def rust(folder, code):
    for name in "Cargo.toml", "Cargo.lock":
        shutil.copy(shops.SOURCES / "rust" / name, folder)
    (folder / "main.rs").write_text(f"""
        fn checkout() {{
            (0..50_000_000).for_each(|n| {{ std::hint::black_box(n); }});
            loop {{ std::thread::park() }}
        }}
        fn main() -> Result<(), Box<dyn std::error::Error>> {{ {code} Ok(()) }}""")
    with (folder / "Cargo.toml").open("a") as manifest:
        manifest.write('[[bin]]\nname = "manual"\npath = "main.rs"\n')
    shops.require_rust()
    shops.run("cargo", "build", "--locked", "--target-dir", shops.CACHE / "cargo", cwd=folder)
    return shops.CACHE / "cargo/debug/manual"


def tags_that_arrive(make, folder):
    with Server(folder / "store") as server:
        command = make(folder, manual.example(make.__name__, "sdks", server))
        options = {"stdin": subprocess.PIPE, "env": os.environ | {"URL": server.url}}
        with subprocess.Popen(f"exec env {command}", shell=True, cwd=folder, **options) as shop:
            try:
                eventually(lambda: shop.poll() is not None or server.label_values("route"))
            finally:
                shop.kill()
        return [server.label_values(name) for name in ("service_name", "region", "route")]


LANGUAGES = [go, java, js, python, rust]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """They wait for their first uploads side by side."""
    with ThreadPoolExecutor(len(LANGUAGES)) as pool:
        yield {
            make: pool.submit(tags_that_arrive, make, tmp_path_factory.mktemp(make.__name__))
            for make in LANGUAGES
        }


@pytest.mark.parametrize("language", LANGUAGES)
def test_it_uploads_under_its_name_and_tags(runs, language):
    assert result_or_skip(runs[language]) == [["shop"], ["eu-west"], ["checkout"]]
