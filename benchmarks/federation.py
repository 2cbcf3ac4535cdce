"""Federated learning through the commands that a user has, with a process for each site."""

import json
import os
from pathlib import Path

import click

from benchmarks import scene_sets, teaching_sets
from benchmarks.report import has, run
from sensors.address import free_port
from sensors.files.labels import read_labels
from tests.support.live import Processes

_UNEVEN = ("--dirichlet", 0.1)
_RUNS = [(), _UNEVEN, ("--method", "fedprox", *_UNEVEN), ("--method", "lda"), ("--method", "lda", *_UNEVEN)]
_RUNS += [("--method", "lda", "--epsilon", 8), ("--epsilon", 80)]


def scenes(data, work):
    if not has(data / "miniplaces"):
        return
    if not (work := work / "forty").exists():
        scene_sets.lay_out_forty(data, work)
    for options in _RUNS:
        lines = run("federate", "experiment", work / "train", "--test", work / "test", *options, "--json")
        last = {row["model"]: row for row in map(json.loads, lines.splitlines()) if row["test"] == "all"}
        shares = ", ".join(f"{name} {row['accuracy']:.1%}" for name, row in last.items())
        yield f"MiniPlaces {options}: {shares}; agreement {last['centralised']['agreement']:.2%}"


def hapt(data, work):
    """The 21 training people go to four sites in turn, and the official test people are scored."""
    if not (work := work / "hapt").exists():
        teaching_sets.import_hapt(data, work)
    takes, port = sorted(work.glob("train/*.mcap")), free_port()
    people = sorted({take.stem[-2:] for take in takes})
    labels = {span.label for span in read_labels(takes[0].with_suffix(".txt"))}
    (work / "states.txt").write_text("\n".join(sorted(labels)))
    run("train", work / "train", "--hold-out", 0, "--window", 2.5, "--out", work / "central", "--force")
    with Processes(work) as started:
        for site in range(4):
            run(
                "federate",
                "invite",
                f"site {site}",
                "--out",
                invitation := work / f"{site}.invitation",
                "--force",
            )
            own = [take for take in takes if take.stem[-2:] in people[site::4]]
            started.start("federate", "site", *own, "--invitation", invitation, "--coordinator", port)
        learning = ["--labels", work / "states.txt", "--only", "imu", "--window", 2.5, "--listen", port]
        run("federate", "coordinator", "states", *learning, "--out", work / "federated", "--force")
    for name in ("central", "federated"):
        found = json.loads(run("evaluate", work / "test", "--model", work / name, "--no-compare", "--json"))
        yield f"HAPT, {name}: " + ", ".join(
            f"{key} {found[key]:.1%}" for key in ("accuracy", "sensitivity", "unfamiliar")
        )


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["scenes", "hapt"]))
@click.option("--data", type=Path, envvar="FUSIONNET_DATA", required=True)
@click.option("--work", type=Path, default="build/federation", help="Features are kept here between runs.")
def main(parts, data, work):
    os.environ["FUSIONNET_INSTALLATION__FOLDER"] = str(work / "installation")
    for part in (scenes, hapt):
        for line in part(data, work) if not parts or part.__name__ in parts else ():
            print(line, flush=True)


main()
