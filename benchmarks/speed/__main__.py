"""Every figure of docs/performance.md. Run it on a computer that is doing nothing else."""

import click

from benchmarks.speed import daemons, interfaces

PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (
        daemons.rivals,
        daemons.settings,
        daemons.spaces,
        daemons.overload,
        daemons.three,
        daemons.start,
        interfaces.commands,
        interfaces.page_and_api,
    )
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    for part in parts or PARTS:
        for line in PARTS[part]():
            print(line, flush=True)


main()
