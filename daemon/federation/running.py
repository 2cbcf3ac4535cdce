"""Runs a coordinator, or a site."""

import logging
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from daemon.certificates import Credential
from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.federation.invitations import Invitation, Invitations
from fusionnet.federation import scenes, states
from fusionnet.federation.plan import Plan
from fusionnet.federation.subject import Holding, Start, Subject
from fusionnet.scenes.features import Vectors, scene_backbone
from fusionnet.scenes.folders import Labelled, labelled_images
from fusionnet.scenes.namer import Namer
from sensors.files.saving import beside, check_folder, new_folder
from sensors.recordings.recording import open_recordings


def _hush_flower() -> None:
    """Once it is imported. All that matters is said in our own words."""
    logging.getLogger("flwr").disabled = True


def scenes_of(plan: Plan, config: Config) -> scenes.Scenes:
    vectors = Vectors(config.installation.cache)
    return scenes.Scenes(plan, cache(partial(Namer.of_words, plan.labels, config.scenes.model, vectors)))


def subject_of(plan: Plan, config: Config) -> Subject:
    return scenes_of(plan, config) if plan.subject == "scenes" else states.States(plan)


def check_out(out: Path, force: bool, *signs: str) -> None:
    """Before a run, which is long and takes other people's time."""
    check_folder(out, force, next((sign for sign in signs if (out / sign).exists()), signs[0]))
    try:
        (probe := beside(out.resolve())).mkdir(parents=True)
        probe.rmdir()
    except OSError as error:
        raise SetupError(f"cannot write {out}: {error.strerror}") from error


def save(subject: Subject, model: Start, out: Path, force: bool) -> None:
    with new_folder(out, force, subject.sign, stale="lesson-*.onnx") as folder:
        subject.save(model.heads, model.extras, out.resolve().name, folder)


@contextmanager
def listening(target: str) -> Iterator[socket.socket]:
    host, port = target.split(":")
    try:
        listener = socket.create_server((host, int(port)))
    except OSError as error:
        raise SetupError(
            f"cannot listen on {target} ({error.strerror}); choose another with --listen"
        ) from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener


def coordinate(
    plan: Plan,
    subject: Subject,
    invitations: Invitations,
    listener: socket.socket,
    sites: int,
    timeout_s: float,
    on_round: Callable[[int, Start], None],
) -> None:
    from fusionnet.federation.coordinator import Coordinator
    from fusionnet.federation.fleet import Fleet, serving

    _hush_flower()
    if isinstance(subject, scenes.Scenes) and plan.method != "lda":
        subject.by_words()  # which may fail, or need a download
    fleet = Fleet(invitations.public_keys())
    with serving(fleet, listener, invitations.certificate()):
        Coordinator(fleet, plan, subject, timeout_s).run(sites, on_round)


def join(
    paths: Sequence[Path],
    address: str,
    invitation: Invitation,
    config: Config,
    least: int,
    timeout_s: float,
    images: Labelled | None = None,
) -> tuple[Subject, Start]:
    """`images` take the place of those under `paths`."""
    from fusionnet.federation.line import Line
    from fusionnet.federation.site import Site

    def hold(plan: Plan) -> Holding:
        cached = config.installation.cache
        if plan.subject == "states":
            return states.held(plan, open_recordings(paths), cached, least)
        own = images or {path: label for folder in paths for path, label in labelled_images(folder).items()}
        return scenes.held(plan, own, scene_backbone(config.scenes.model, Vectors(cached)), least)

    _hush_flower()
    site, key = (
        Site(hold, partial(subject_of, config=config)),
        Credential.read(invitation.credential.encode()).key,
    )
    model = site.take_part(Line(address, invitation.authority, key, timeout_s))
    return subject_of(site.plan, config), model
