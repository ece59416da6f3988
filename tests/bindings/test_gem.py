"""The gem, installed outside the checkout."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support import ROOT, manual, packages
from support.packages import MACHINE, WARNING, run, time_in
from support.profiling import open_folder
from support.server import Client

PROGRAMS = Path(__file__).with_name("programs")
SHOP = ROOT / "examples/shop.rb"
FRAME = "Object#{}"


def install(pattern):
    home = open_folder()
    run("gem", "install", "--local", "--no-document", packages.built(pattern), GEM_HOME=home)
    return home


@pytest.fixture(scope="module")
def home():
    return install(f"*-{MACHINE}-linux.gem")


@pytest.fixture
def script(home, server):
    def run_code(code, check=True, gems=home):
        command = ["ruby", "-w", "-r", PROGRAMS / "work.rb", "-e", code]
        return run(*command, check=check, GEM_HOME=gems, URL=server.url)

    return run_code


def test_the_manuals_example_runs(home, server):
    code = manual.example("ruby", "ruby", server).replace("...", "5_000_000.times { _1 * 2 }")
    assert run("ruby", "-e", code, GEM_HOME=home).stderr == ""
    assert server.total('{service_name="shop",job="import"}') > 0


def test_one_gem_serves_each_version(home, ruby, server):
    assert run(ruby.path, SHOP, server.url, GEM_HOME=home).stderr == ""
    packages.assert_shop_was_profiled(server, "ruby-shop", FRAME)


def test_a_stock_pyroscope_takes_the_example(home):
    packages.assert_pyroscope_takes(
        lambda url: run("ruby", SHOP, url, GEM_HOME=home), "ruby-shop", FRAME
    )


def test_options_become_labels_and_a_tag_ends_also_with_an_exception(script, server):
    done = script("""
configure(tags: { zone: "a,b", "n" => 1 }, report_thread_id: true)
Pyrometer.tag_wrapper(step: :one) { burn(0.2); raise KeyError } rescue burn(0.4)
p Pyrometer.tag_wrapper({}) { 7 }, Pyrometer.shutdown, Pyrometer.stop
burn(0.2)
""")
    assert (done.stdout.split(), done.stderr) == (["7", "true", "false"], "")
    for step, seconds in ("one", 0.2), ("", 0.4):
        stacks = server.stacks(f'{{zone="a,b",n="1",thread_id=~"[0-9]+",step="{step}"}}')
        assert time_in(stacks, "Object#burn") == pytest.approx(seconds, rel=0.3)


def test_tags_follow_fibers_under_a_scheduler(script, server):
    script("""
require "async"
configure
def search = burn(0.001)
def checkout = burn(0.003)
Async do |top|
  %w[search checkout].each do |route|
    top.async { |task| Pyrometer.tag_wrapper(route:) { 200.times { send(route); task.yield } } }
  end
end
""")
    packages.assert_shop_was_profiled(server, "app", FRAME)


def test_pumas_workers_tag_each_request_and_its_rails_action(home, server):
    flags = ["--workers=2", "--preload", "--bind=tcp://127.0.0.1:0", PROGRAMS / "config.ru"]
    variables = os.environ | {"GEM_HOME": home, "URL": server.url}
    options = {"cwd": open_folder(), "env": variables, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["puma", *flags], **options) as master:
        try:
            ports = (re.search(r"Listening on http://[\d.]+:(\d+)", line) for line in master.stdout)
            client = Client("127.0.0.1", int(next(filter(None, ports))[1]))
            pid = client.request("GET", "/carts/42/items").body.decode()
        finally:
            master.terminate()
            master.communicate()
    assert int(pid) != master.pid
    stacks = server.stacks(f'{{pid="{pid}",method="GET",route="/carts/:id",action="carts/show"}}')
    assert time_in(stacks, "Object#burn") == pytest.approx(0.3, rel=0.25)


def test_the_middleware_bounds_its_routes_or_takes_tags_from_a_block(script, server):
    script("""
configure
usual = Pyrometer::Middleware.new(->(env) { burn(env[:seconds]) })
("aa".."zz").each { usual.call("PATH_INFO" => "/#{_1}", seconds: 0) }
usual.call("REQUEST_METHOD" => "BREW", "PATH_INFO" => "/pot/\\xff\\0", seconds: 0.2)
Pyrometer::Middleware.new(->(_) { burn(0.2) }) { |env| { host: env[:host] } }.call(host: "a")
""")
    for selector in '{method="other",route="other"}', '{host="a",route=""}':
        assert time_in(server.stacks(selector), "Object#burn") == pytest.approx(0.2, rel=0.3)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("configure(sample_rate: 0)", r"sample_rate is 0; use 1 to 10000 \(ArgumentError"),
        ("configure(log_level: 'loud')", r'log_level is "loud".*\(ArgumentError'),
        ("configure(server_address: 'ftp://localhost')", r"ftp://localhost.*\(ArgumentError"),
        ("configure(tags: 'a=b')", r"use a Hash \(ArgumentError"),
        ("configure(colour: 1)", r"colour=.*\(NoMethodError"),
        ('Pyrometer.tag_wrapper(a: "\\0") {}', r"holds a NUL \(ArgumentError"),
    ],
)
def test_a_bad_option_raises_with_its_cause(script, code, error):
    assert re.search(error, script(code, check=False).stderr, re.S)


def test_the_gem_for_other_systems_warns_once_and_does_nothing(script, server):
    code = "2.times { configure }; Pyrometer.tag_wrapper(a: 1) { puts 7 }; Pyrometer.shutdown"
    done = script(code, gems=install("*[0-9].gem"))
    assert (done.stdout, done.stderr) == ("7\n", f"Pyrometer {WARNING}\n")
    assert server.profile_types() == []


@pytest.mark.timeout(900)
def test_it_is_installed_from_a_git_url(server):
    app = open_folder()
    source = f'git: "{packages.git_url()}", branch: "main", glob: "bindings/ruby/*.gemspec"'
    (app / "Gemfile").write_text(f'gem "pyrometer", {source}\n')
    run("bundle", "install", cwd=app, GEM_HOME=app / "gems", **packages.native_parts())
    run("bundle", "exec", "ruby", SHOP, server.url, cwd=app, GEM_HOME=app / "gems")
    packages.assert_shop_was_profiled(server, "ruby-shop", FRAME)
