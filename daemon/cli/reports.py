"""The HTML report that several commands write to --out."""

from collections.abc import Callable
from pathlib import Path

import click

from sensors.files.saving import check_new, new_file


def check_report(out: Path | None, force: bool) -> None:
    """Before the work, which may be long."""
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError("--out names an HTML file, such as report.html")
    if out:
        check_new(out, force)


def save_report(out: Path | None, force: bool, page: Callable[[], str]) -> None:
    if out:
        with new_file(out, force) as file:
            file.write(page().encode(errors="replace"))
