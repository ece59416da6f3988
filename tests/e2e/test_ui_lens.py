"""Reshaping and exporting, which must agree for the store, a dropped file and an HTML file."""

from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect
from support import pyrometer
from support.lens import LENSES, profile_of, stacks_of_folded, tangle, through
from support.server import Server
from support.ui import MARKUP, SHOP, FlameGraph, button, export, function_names

STACKS = tangle(3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("lens")
    (made / "app.pb").write_bytes(profile_of(STACKS))
    pyrometer("convert", made / "app.pb", "-o", made / "app.html")
    return made


@pytest.fixture(scope="module")
def server(folder):
    with Server(folder / "store") as running:
        running.ingest("app", (folder / "app.pb").read_bytes(), format="pprof")
        running.ingest("shop", SHOP)
        running.ingest("markup", f"app;{MARKUP} 1")
        yield running


def exported_stacks(page):
    return stacks_of_folded(export(page, ".folded").read_text())


@pytest.mark.parametrize("source", ["store", "file"])
def test_every_lens_gives_the_stacks_that_it_should(page, server, folder, source):
    file = (folder / "app.html").as_uri()
    start = f"{server.url}/?service=app&" if source == "store" else f"{file}#"
    for name, (lens, params) in LENSES.items():
        page.goto("about:blank")
        page.goto(start + params)
        assert exported_stacks(page) == through(lens, STACKS), name


@pytest.mark.parametrize("source", ["store", "dropped"])
def test_an_export_in_each_format_holds_just_the_zoomed_stacks(page, server, folder, graph, source):
    page.goto(f"{server.url}/?service=app")
    if source == "dropped":
        page.get_by_label("Open a file").set_input_files(folder / "app.pb")
        expect(page.get_by_role("heading", name="app.pb")).to_be_visible()
    graph.click(0.01, 2)
    expect(graph.zoomed).to_have_text("alloc")
    zoomed = {stack: value for stack, value in STACKS.items() if stack.startswith("main;alloc")}
    for ending in ".folded", ".pb.gz", ".speedscope.json", ".tree", ".trie":
        flags = ["--input-format", ending[1:]] if ending.startswith(".tr") else []
        pyrometer("convert", *flags, export(page, ending), "-o", folder / "out.folded")
        assert stacks_of_folded((folder / "out.folded").read_text()) == zoomed, ending
    assert ElementTree.parse(export(page, ".svg")).getroot().tag.endswith("svg")
    (folder / "out.html").write_bytes(export(page, ".html").read_bytes())
    page.goto((folder / "out.html").as_uri())
    assert exported_stacks(page) == zoomed


def test_markup_stays_text_in_an_exported_picture_and_page(page, server, folder):
    page.goto(f"{server.url}/?service=markup")
    assert MARKUP in "".join(ElementTree.parse(export(page, ".svg")).getroot().itertext())
    (folder / "markup.html").write_bytes(export(page, ".html").read_bytes())
    page.goto((folder / "markup.html").as_uri())
    expect(function_names(page).first).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_the_controls_reshape_and_each_chip_undoes_its_part(page, server, graph):
    page.goto(f"{server.url}/?service=shop&sort=name")
    button(page, "Simplify").click()
    page.get_by_label("Collapse recursion").check()
    page.get_by_label("Hide frames").fill("libz")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(function_names(page)).to_have_count(8)
    graph.expect_paint(0.65, 5, "empty")

    button(page, "render").click()
    button(page, "Focus").click()
    expect(function_names(page)).to_have_text(["escape", "render"])
    graph.expect_frame(0.5, 1, "render")
    for chip in "focus on render", "hiding of libz", "collapsing of recursion":
        button(page, f"Remove the {chip}").click()
    expect(function_names(page)).to_have_count(9)
    graph.expect_paint(0.65, 5, "warm")


def test_the_inverted_graph_starts_from_the_leaves(page, server, graph):
    page.goto(f"{server.url}/?service=shop")
    button(page, "Inverted").click()
    graph.expect_frame(0.5, 1, "escape")
    graph.expect_frame(0.1, 2, "checkout")


def test_callers_and_callees_follow_the_table(page, server):
    page.goto(f"{server.url}/?service=shop")
    button(page, "Callers and callees").click()
    button(page, "checkout").click()
    expect(page.get_by_role("heading", name="Callers of checkout")).to_be_visible()
    FlameGraph(page, "Callers").expect_frame(0.5, 2, "main")
    FlameGraph(page, "Callees").expect_frame(0.9, 2, "validate")


def test_colour_tells_native_interpreted_and_kernel_code(page, server, graph):
    server.ingest("mixed", "main;work (app.py:3);vfs_read_[k] 1")
    page.goto(f"{server.url}/?service=mixed")
    legend = page.get_by_role("list", name="Colours").get_by_role("listitem")
    expect(legend).to_have_text(["native", "interpreted", "kernel"])
    graph.expect_paint(0.5, 1, "warm")
    graph.expect_paint(0.5, 3, "cold")
