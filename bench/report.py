"""Prints results as Markdown tables, ready for docs/performance.md."""

from collections.abc import Iterable, Sequence

Row = Sequence[str]


def table(title: str, header: Row, rows: Iterable[Row]) -> None:
    """Prints each row as soon as it is measured."""
    print(f"\n## {title}\n")
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(row), "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
