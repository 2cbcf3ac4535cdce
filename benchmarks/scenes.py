"""Scenes and places through the commands that a user has, and the time to search a large map."""

import json
import tempfile
import time
from pathlib import Path
from statistics import median

import click
import numpy as np

from benchmarks import scene_sets
from benchmarks.report import has, run
from fusionnet.places.encoder import PlaceEncoder
from fusionnet.places.map import PlaceMap, Reference
from sensors.files.images import find_images, read_image


def _figures(*arguments):
    return json.loads(run(*arguments, "--json"))


def _shares(found, *keys):
    return ", ".join(f"{key} {found[key]:.1%}" for key in keys)


def _rows(*arguments):
    rows = map(json.loads, run("scenes", "compare", *arguments, "--json").splitlines())
    return "; ".join(f"{row['row']} {row['accuracy']:.1%}" for row in rows)


def _ours(name, work):
    by_words = _figures("scenes", "evaluate", work / "test")
    taught = _figures("scenes", "train", work / "train", "--test", work / "test", "--out", work / "model")
    for how, found in (("words alone", by_words), ("100 images a class", taught)):
        yield f"{name}, {how}: {_shares(found, 'accuracy', 'top5', 'unsure')}"


def hundred(data, work):
    if has(data / "miniplaces"):
        scene_sets.lay_out_miniplaces(data, work)
        yield from _ours("MiniPlaces", work)
        yield f"MiniPlaces: {_rows(work / 'train', '--test', work / 'test', '--preset', 'indoor67')}"


def eight(data, work):
    if has(data / "miniplaces"):
        scene_sets.lay_out_miniplaces(data, work, scene_sets.EIGHT, scene_sets.WIDER_TEST)
        yield from _ours("eight classes", work)
        rows = _rows(work / "train", "--test", work / "test", "--preset", "places8", "--epochs", 3)
        yield f"eight classes: {rows}"


def gardens(data, work):
    walks = data / "gardens-point"
    for day in ("day_right", "day_left"):
        run("places", "enroll", walks / day, "--map", work / day)
        found = _figures("places", "evaluate", "--map", work / day, walks / "night_right", "--within", 2)
        yield f"night on {day}: {_shares(found, 'recall1', 'recall5', 'placed')}"
    run("places", "enroll", *find_images([walks / "day_right"])[:100], "--map", work / "half")
    for walk in ("day_left", "night_right"):
        found = _figures("places", "evaluate", "--map", work / "half", walks / walk, "--within", 2)
        yield f"{walk} on half of day_right: {_shares(found, 'placed', 'refused')}"


def walks(data, work):
    scene_sets.lay_out_walks(data, work)
    run("places", "enroll", work / "train", "--map", work / "map")
    found = _figures("places", "evaluate", "--map", work / "map", work / "test")
    yield f"three walks, by place: {found['recall1']:.1%}"
    taught = _figures("scenes", "train", work / "train", "--test", work / "test", "--out", work / "model")
    yield f"three walks, by scene: {taught['accuracy']:.1%}"
    yield f"three walks: {_rows(work / 'train', '--test', work / 'test', '--preset', 'gardens')}"


def search(data, work):
    """Forty real descriptions, each turned into many by mixing up its features."""
    encoder, rng = PlaceEncoder(), np.random.default_rng(0)
    real = [
        encoder.describe(read_image(path)) for path in find_images([data / "gardens-point/day_left"])[::5]
    ]
    for count in (200, 10_000):
        described = (np.roll(real[n % len(real)], rng.integers(256), 1) for n in range(count))
        PlaceMap.of((Reference(file=f"{n}.jpg", place=f"{n}"), own) for n, own in enumerate(described)).save(
            work
        )
        place_map, times_s = PlaceMap.load(work), []
        for query in real * 3:
            began_s = time.perf_counter()
            place_map.locate(query)
            times_s.append(time.perf_counter() - began_s)
        size_mb = sum(file.stat().st_size for file in work.iterdir()) / 1e6
        took = f"median {1000 * median(times_s):.1f} ms, most {1000 * max(times_s):.1f} ms"
        yield f"{count} pictures: {size_mb:.0f} MB; {took}"


PARTS = {part.__name__: part for part in (search, gardens, walks, eight, hundred)}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--data", type=Path, envvar="FUSIONNET_DATA", required=True)
def main(parts, data):
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as work:
            for line in PARTS[name](data, Path(work)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
