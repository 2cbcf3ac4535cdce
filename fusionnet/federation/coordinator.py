"""The coordinator: Flower's strategies under its secure aggregation, a round at a time."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from flwr.app import ConfigRecord, Context, Message, MessageType, RecordDict
from flwr.common import ndarrays_to_parameters, parameters_to_ndarrays
from flwr.compat.common.recorddict_compat import parameters_to_arrayrecord
from flwr.server import LegacyContext
from flwr.server.compat.grid_client_proxy import GridClientProxy
from flwr.server.strategy import FedAvg, FedProx
from flwr.server.workflow import SecAggPlusWorkflow
from flwr.server.workflow.constant import MAIN_CONFIGS_RECORD, MAIN_PARAMS_RECORD, Key

from fusionnet.errors import FederationError
from fusionnet.federation.fleet import Fleet
from fusionnet.federation.learning import lda
from fusionnet.federation.plan import DELTA, Plan
from fusionnet.federation.scenes import class_pictures
from fusionnet.federation.subject import Arrays, Start, Subject
from fusionnet.federation.terms import (
    CHECK,
    ENVELOPE,
    LDA_SENSITIVITY,
    UPDATE_NORM,
    WEIGHT_RANGE,
    packed,
    weights_of,
    with_weights,
)
from fusionnet.lessons.judges import Head
from fusionnet.scenes.namer import ordinary_picture

log = logging.getLogger(__name__)

LEAST_SITES = 2  # one site's update cannot be masked
_ATTEMPTS = 3
# Flower rounds to 32-bit integers, but adds in 64, so any number of sites fits.
_STEPS, _MODULUS = 2**30, 2**48
_FAREWELL_S = 30


class Coordinator:
    def __init__(self, fleet: Fleet, plan: Plan, subject: Subject, timeout_s: float) -> None:
        self._fleet, self._plan, self._subject, self._timeout_s = fleet, plan, subject, timeout_s
        self._sizes: dict[int, int] = {}
        self._first: Start | None = None

    def run(self, sites: int, on_round: Callable[[int, Start], None]) -> None:
        """`on_round` gets each finished round's model."""
        try:
            model = self._learn(sites, on_round)
        except FederationError as error:
            self._ask("end", self._fleet.present, _FAREWELL_S, error=str(error))
            raise
        self._ask("end", self._fleet.present, _FAREWELL_S, model=packed(model))

    def _learn(self, sites: int, on_round: Callable[[int, Start], None]) -> Start:
        plan, subject = self._plan, self._subject
        self._gather(sites)
        if plan.method == "lda":
            on_round(1, model := self._discriminant())
            return model
        census = None if plan.epsilon else self._summed([], subject.bound * max(self._sizes.values()))[0]
        model = self._first = subject.start(census)
        counts = zip(plan.labels, np.min(model.counts, 0), strict=True)
        if lacking := [label for label, count in counts if not count]:
            log.warning("no site has enough of %d labels, such as %r", len(lacking), lacking[0])
        for number in range(1, plan.rounds + 1):
            arrays, nodes = self._round(
                number, weights_of(model.heads), WEIGHT_RANGE + self._noise(2 * UPDATE_NORM)
            )
            log.info("round %d of %d, with %s", number, plan.rounds, self._named(nodes))
            on_round(number, model := replace(model, heads=with_weights(model.heads, arrays)))
        return model

    def _gather(self, sites: int) -> None:
        fleet, until_s, seen = self._fleet, None, set[int]()
        while len(seen) < sites and time.monotonic() < (until_s or math.inf):
            for node in fleet.present - seen:
                seen.add(node)
                until_s = time.monotonic() + self._timeout_s
                log.info("%s has joined, %d of %d", fleet.names[node], len(seen), sites)
            time.sleep(0.1)
        self._sizes = self._roll_call(fleet.present, None)  # working out the features may take long
        if len(self._sizes) < LEAST_SITES:
            raise FederationError(f"it takes {LEAST_SITES} sites, and {len(self._sizes)} can take part")

    def _discriminant(self) -> Start:
        size, count = len(ordinary_picture()), len(self._plan.labels)
        # Flower's noise is added to a change from what it sent.
        zeros = [np.zeros(shape) for shape in (count, (count, size), size * (size + 1) // 2)]
        bound = self._subject.bound * max(self._sizes.values()) + self._noise(LDA_SENSITIVITY)
        sums, nodes = self._summed(zeros if self._plan.epsilon else [], bound)
        log.info("summed the statistics of %s", self._named(nodes))
        head = Head(np.zeros(size), np.ones(size), *lda(sums, sum(self._sizes[node] for node in nodes)))
        return Start([head], [sums[0]], {} if self._plan.epsilon else class_pictures(sums))

    def _noise(self, sensitivity: float) -> float:
        """More than the noise for privacy will ever come to."""
        plan = self._plan
        if not plan.epsilon:
            return 0
        return (
            8
            * sensitivity
            * math.sqrt(2 * math.log(1.25 * plan.releases / DELTA))
            * plan.releases
            / plan.epsilon
        )

    def _summed(self, arrays: Arrays, bound: float) -> tuple[Arrays, set[int]]:
        means, nodes = self._round(0, arrays, bound)
        return [len(nodes) * mean for mean in means], nodes

    def _round(self, number: int, arrays: Arrays, bound: float) -> tuple[Arrays, set[int]]:
        """The mean of the sites' answers, and whose they were. After round 0, larger sites weigh more."""
        for _ in range(_ATTEMPTS):
            nodes = self._ready()
            strategy, results = self._strategy()
            state = RecordDict(
                {
                    MAIN_CONFIGS_RECORD: ConfigRecord({Key.CURRENT_ROUND: number}),
                    MAIN_PARAMS_RECORD: parameters_to_arrayrecord(ndarrays_to_parameters(arrays), True),
                }
            )
            context = LegacyContext(Context(self._fleet.run.run_id, 0, {}, state, {}), strategy=strategy)
            for node in nodes:
                context.client_manager.register(GridClientProxy(node, self._fleet, self._fleet.run.run_id))
            workflow = SecAggPlusWorkflow(
                1.0,
                (len(nodes) // 2 + 1) / len(nodes),
                max_weight=float(max(self._sizes.values()) if number else 1),
                clipping_range=float(bound),
                quantization_range=_STEPS,
                modulus_range=_MODULUS,
                timeout=self._timeout_s,
            )
            with suppress(KeyError):  # as when a site leaves before it has shared its keys
                workflow(self._fleet, context)
            if (
                results
                and abs((means := parameters_to_ndarrays(results[0][1].parameters))[-1][0] - CHECK[0]) < 0.1
            ):
                return means[:-1], {proxy.node_id for proxy, _ in results}
            log.warning("too many left in the middle of the round, so it starts again")
        raise FederationError(f"round {number} failed {_ATTEMPTS} times")

    def _strategy(self) -> tuple[Any, list[Any]]:
        """With a list that gets the results, of which Flower has by then made each the unmasked mean."""
        plan, results = self._plan, []
        strategy = FedProx(proximal_mu=plan.mu) if plan.method == "fedprox" else FedAvg()

        def keep(_number: int, found: list[Any], _failures: object) -> tuple[None, dict[str, float]]:
            results.extend(found)
            return None, {}

        strategy.aggregate_fit = keep
        return strategy, results

    def _ready(self) -> set[int]:
        """Those of the first sites that answer now. One that was started again is brought up to date."""
        fleet, until_s = self._fleet, time.monotonic() + self._timeout_s
        while (
            len(nodes := set(self._roll_call(fleet.present & self._sizes.keys(), self._timeout_s)))
            < LEAST_SITES
        ):
            if len(self._sizes.keys() - fleet.withdrawn) < LEAST_SITES or time.monotonic() > until_s:
                raise FederationError(
                    f"fewer than {LEAST_SITES} sites are left, and a lone update cannot be masked"
                )
            time.sleep(1)
        return nodes

    def _roll_call(self, nodes: set[int], timeout_s: float | None) -> dict[int, int]:
        replies = self._ask("ready", nodes, timeout_s)
        if self._first and (new := {node for node, told in replies.items() if not told["started"]}):
            started = self._ask("ready", new, timeout_s, model=packed(self._first))
            replies = {node: told for node, told in replies.items() if node not in new} | started
        return {node: int(told["size"]) for node, told in replies.items()}

    def _ask(
        self, action: str, nodes: set[int], timeout_s: float | None, **more: str | bytes
    ) -> dict[int, Any]:
        content = RecordDict({ENVELOPE: ConfigRecord({"plan": self._plan.model_dump_json(), **more})})
        messages = [Message(content, node, f"{MessageType.QUERY}.{action}") for node in nodes]
        replies = self._fleet.send_and_receive(messages, timeout=timeout_s)
        return {reply.metadata.src_node_id: reply.content.get(ENVELOPE) for reply in replies}

    def _named(self, nodes: set[int]) -> str:
        return ", ".join(sorted(self._fleet.names[node] for node in nodes))
