"""Our own splits of MiniPlaces and Gardens Point, as folders of links."""

# Of each class's 900 files in MiniPlaces' train folder, by name. The first few dozen are the most typical, so
# the test images are spread over the rest.
TRAINING, TEST = slice(0, 100), slice(120, 900, 40)
WIDER_TEST = slice(120, 900, 10)
EIGHT = ("bathroom", "bedroom", "kitchen", "playground", "coast", "rainforest", "highway", "skyscraper")


def _link(paths, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        (folder / path.name).symlink_to(path.resolve())


def lay_out_miniplaces(data, work, only=None, test=TEST, training=TRAINING):
    root = data / "miniplaces"
    for folder in sorted({path.parent for path in root.rglob("*.jpg")}):
        if (name := "_".join(folder.relative_to(root).parts[1:])) in (only or [name]):
            for part, chosen in (("train", training), ("test", test)):
                _link(sorted(folder.glob("*.jpg"))[chosen], work / part / name)
    (work / "labels.txt").write_text("\n".join(sorted(path.name for path in (work / "train").iterdir())))


def lay_out_forty(data, work):
    """The first forty classes, with 30 images of each to train on, and 25 to score."""
    folders = sorted({path.parent for path in (data / "miniplaces").rglob("*.jpg")})[:40]
    names = ["_".join(folder.relative_to(data / "miniplaces").parts[1:]) for folder in folders]
    lay_out_miniplaces(data, work, names, slice(120, 770, 26), slice(0, 120, 4))


def lay_out_walks(data, work):
    """Every fifth frame of each walk is a test."""
    for walk in ("day_left", "day_right", "night_right"):
        frames = sorted((data / "gardens-point" / walk).glob("*.jpg"))
        _link(frames[2::5], work / "test" / walk)
        _link(set(frames) - set(frames[2::5]), work / "train" / walk)
