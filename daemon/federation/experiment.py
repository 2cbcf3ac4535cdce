"""The published experiment on one computer, with a real process for each client."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from daemon.child import Child
from daemon.config.schema import Config
from daemon.federation.invitations import Invitations
from daemon.federation.running import coordinate, listening, scenes_of
from fusionnet.comparison.compare import Contest
from fusionnet.errors import FederationError
from fusionnet.federation.plan import Plan
from fusionnet.federation.subject import Start
from fusionnet.federation.trial import Trial, shares
from fusionnet.scenes.features import Vectors, scene_backbone
from sensors.address import LOOPBACK

_TIMEOUT_S = 300
Row = dict[str, Any]


def experiment(
    contest: Contest,
    plan: Plan,
    config: Config,
    clients: int,
    alpha: float | None,
    least: int,
    tell: Callable[[Row], None],
) -> Start:
    """Tells each row of figures as it has it, and returns the federated model."""
    divided, scenes, vectors = (
        shares(contest, clients, alpha),
        scenes_of(plan, config),
        Vectors(config.installation.cache),
    )
    trial = Trial(contest, divided, plan, scenes, scene_backbone(config.scenes.model, vectors), least)
    names, models = [f"client {number}" for number in range(1, clients + 1)], list[Start]()
    if (able := sum(map(bool, trial.used))) < 2:
        raise FederationError(
            f"{able} of the clients would have {least} images of a class; give more, or lower --least"
        )

    def on_round(number: int, model: Start) -> None:
        models[:] = [model]
        namer = scenes.namer(model.heads[0], model.extras)
        for name, test in [*zip(names, (share.test for share in divided), strict=True), ("all", None)]:
            tell({"model": "federated", "round": number, "test": name, **trial.figures(namer, test)})

    with tempfile.TemporaryDirectory() as work, listening(f"{LOOPBACK}:0") as listener, ExitStack() as stack:
        invitations = Invitations(Path(work))
        for name, share, used in zip(names, divided, trial.used, strict=True):
            if used:
                invitations.invite(name, path := Path(work, name), force=False)
                process = Child("daemon.federation.client_process")
                stack.callback(process.end)
                process.send(
                    images={str(path): label for path, label in share.training.items()},
                    address=f"{LOOPBACK}:{listener.getsockname()[1]}",
                    invitation=str(path),
                    folder=str(config.installation.folder),
                    scenes=config.scenes.model_dump(mode="json", include={"model"}),
                    least=least,
                )
        coordinate(plan, scenes, invitations, listener, able, _TIMEOUT_S, on_round)
    central = trial.centralised(scenes.by_words())
    agreement = trial.agreement(central, scenes.namer(models[0].heads[0], models[0].extras))
    tell({"model": "centralised", "test": "all", **trial.figures(central), "agreement": agreement})
    for name, namer in zip(names, trial.alone(), strict=True):
        if namer:
            tell({"model": f"{name} alone", "test": "all", **trial.figures(namer)})
    return models[0]
