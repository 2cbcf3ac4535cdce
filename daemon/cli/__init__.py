"""The `fusionnet` command. Each command imports what it needs when it runs, so that help is instant."""

import logging
import os
from typing import Any

import click

from daemon.cli.broker import broker
from daemon.cli.classify import classify
from daemon.cli.demo import demo
from daemon.cli.doctor import doctor, forget
from daemon.cli.federate import federate
from daemon.cli.label import label
from daemon.cli.models import models, retrain
from daemon.cli.places import places
from daemon.cli.privacy import anonymise, decrypt, expire, keygen
from daemon.cli.publish import publish
from daemon.cli.recordings import import_, record, replay, trim
from daemon.cli.run import run
from daemon.cli.scenes import scenes
from daemon.cli.teach import evaluate, train
from daemon.cli.visits import visits
from daemon.errors import SetupError
from daemon.supervision.logs import log_as_a_service
from fusionnet.errors import BundleError, FederationError, LessonError, SceneError
from sensors.files.errors import FileError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """What a user can put right is one line. Anything else is a bug, and keeps its traceback."""
        try:
            return super().invoke(ctx)
        except (SetupError, BundleError, LessonError, SceneError, FileError, FederationError) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands,
    epilog="Example: fusionnet demo",
    commands=[
        demo,
        run,
        classify,
        publish,
        doctor,
        forget,
        broker,
        visits,
        record,
        replay,
        trim,
        import_,
        anonymise,
        keygen,
        decrypt,
        expire,
        label,
        train,
        evaluate,
        scenes,
        places,
        federate,
        models,
        retrain,
    ],
)
@click.version_option(package_name="deepfusionnet")
@click.pass_context
def main(context: click.Context) -> None:
    """Tells an artwork what its audience is doing."""
    logging.basicConfig(format="%(message)s")
    for package in ("daemon", "fusionnet", "sensors"):
        logging.getLogger(package).setLevel(logging.INFO)
    if context.invoked_subcommand in ("demo", "run", "publish", "record"):
        log_as_a_service()
    if context.invoked_subcommand != "retrain":
        # The arrays are small, so thread pools would spend more CPU on waiting than they save.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
