"""The soaks of docs/reliability.md. The exit status is 1 if one finds a leak or a stuck state."""

import logging

import click

from benchmarks.soak.live import live
from benchmarks.soak.traffic import verdicts
from benchmarks.soak.week import week


@click.command()
@click.argument("which", type=click.Choice(["week", "live"]))
@click.option("--minutes", type=click.IntRange(10), default=30, help="Of the live one.")
def main(which, minutes):
    logging.disable()
    rounds, resumed_s = [], []
    for one in week() if which == "week" else live(minutes, resumed_s):
        rounds.append(one)
        click.echo(f"{one.memory_mb:.1f} MB, {one.tasks} tasks: {' '.join(one.states)}", err=True)
    found = list(verdicts(rounds, warm_up=24 if which == "week" else 6))
    if resumed_s:
        slowest_s = max(resumed_s)
        found.append((f"{len(resumed_s)} broker restarts: readings within {slowest_s:.2f} s", slowest_s < 2))
    for text, is_good in found:
        click.echo(f"{'ok' if is_good else 'FAILED':8}{text}")
    raise SystemExit(not all(is_good for _, is_good in found))


main()
