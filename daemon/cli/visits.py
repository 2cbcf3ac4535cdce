"""`fusionnet visits`."""

from pathlib import Path

import click

from daemon.cli import options


@click.command(epilog="Example: fusionnet visits > days.csv")
@click.option("--each", is_flag=True, help="A row for each visit, in place of each day.")
@click.option("--space", callback=options.name, help="[default: all]")
@options.config
def visits(each: bool, space: str | None, config_path: Path | None) -> None:
    """Print the daily summary of the visit log, as CSV."""
    from daemon.config.load import load_config
    from daemon.visits.ledger import Ledger

    ledger = Ledger(load_config(config_path).installation.folder)
    click.echo(ledger.visits_csv(space) if each else ledger.days_csv(space), nl=False)
