"""The examples in the README and in docs/."""

import re

from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(language, page="*", address="localhost:4040"):
    """Returns (page, text) for each fenced block in a language, with `address` as its server's."""
    return [
        (path.stem, text.replace("localhost:4040", address).replace("127.0.0.1:4040", address))
        for path in PAGES
        if page in ("*", path.stem)
        for text in re.findall(rf"^```{language}\n(.*?)^```", path.read_text(), re.M | re.S)
    ]


def example(language, page, server, number=0):
    return examples(language, page, f"127.0.0.1:{server.port}")[number][1]


def commands(page="*"):
    """Returns (page, command) for each line of shell, without its comment."""
    lines = r"^(?:[^'\\\n]|'[^']*'|\\\n)+"
    return [
        (name, line)
        for name, text in examples("sh", page)
        for line in re.findall(lines, re.sub(r" +# .*", "", text), re.M)
    ]
