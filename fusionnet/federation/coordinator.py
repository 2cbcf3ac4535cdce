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
from fusionnet.federation.learning import LDA_SHRINKAGE, lda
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
from fusionnet.scenes.namer import ordinary_picture

log = logging.getLogger(__name__)

LEAST_SITES = 2  # one site's update cannot be masked
_ATTEMPTS = 3
# Flower rounds to 32-bit integers, but adds in 64, so any number of sites fits.
_STEPS, _MODULUS = 2**30, 2**48
_ANSWER_S = 30  # to a roll call
Sizes = dict[int, int]  # how many samples each site has


class Coordinator:
    def __init__(self, fleet: Fleet, plan: Plan, subject: Subject, timeout_s: float) -> None:
        self._fleet, self._plan, self._subject, self._timeout_s = fleet, plan, subject, timeout_s
        self._first: Start | None = None

    def run(self, sites: int, on_round: Callable[[int, Start], None]) -> None:
        """`on_round` gets each finished round's model."""
        try:
            model = self._learn(sites, on_round)
        except BaseException as error:
            why = str(error) if isinstance(error, FederationError) else "it was stopped, or it failed"
            self._ask("end", self._fleet.present, _ANSWER_S / 10, error=why)
            raise
        self._ask("end", self._fleet.present, self._timeout_s, model=packed(model))

    def _learn(self, sites: int, on_round: Callable[[int, Start], None]) -> Start:
        plan, subject = self._plan, self._subject
        self._gather(sites)
        if plan.method == "lda":
            on_round(1, model := self._discriminant())
            return model
        model = self._first = subject.start(None if plan.epsilon else self._summed([], 0)[0])
        counts = zip(plan.labels, np.min(model.counts, 0), strict=True)
        if lacking := [label for label, count in counts if not count]:
            log.warning("no site has enough of %d labels, such as %r", len(lacking), lacking[0])
        # The noise of every round stays in the weights.
        bound = WEIGHT_RANGE + self._noise(2 * UPDATE_NORM) * math.sqrt(plan.rounds)
        for number in range(1, plan.rounds + 1):
            arrays, sizes = self._round(number, weights_of(model.heads), lambda _: bound)
            log.info("round %d of %d, with %s", number, plan.rounds, self._named(sizes))
            on_round(number, model := replace(model, heads=with_weights(model.heads, arrays)))
        return model

    def _gather(self, sites: int) -> None:
        """Until all are ready, or the rest have not come in time. Working out features may take any time."""
        fleet, until_s, seen = self._fleet, time.monotonic() + self._timeout_s, set[int]()
        while time.monotonic() < until_s:
            sizes = self._roll_call()
            for node in sizes.keys() - seen:
                seen.add(node)
                log.info("%s has joined, %d of %d", fleet.names[node], len(seen), sites)
                until_s = time.monotonic() + self._timeout_s
            if not all(sizes.values()):
                until_s = time.monotonic() + self._timeout_s
            elif len(sizes) + len(fleet.withdrawn) >= sites:
                return
            time.sleep(0.5)
        if len(seen) < LEAST_SITES:
            raise FederationError(
                f"it takes {LEAST_SITES} sites, and {len(seen)} came in time; see --timeout"
            )

    def _discriminant(self) -> Start:
        size, count, is_noisy = len(ordinary_picture()), len(self._plan.labels), bool(self._plan.epsilon)
        # Flower's noise is added to a change from what it sent.
        zeros = [np.zeros(shape) for shape in (count, (count, size), size * (size + 1) // 2)]
        sums, sizes = self._summed(zeros * is_noisy, self._noise(LDA_SENSITIVITY))
        log.info("summed the statistics of %s", self._named(sizes))
        head = lda(sums, sum(sizes.values()), LDA_SHRINKAGE, 0.02 if is_noisy else 1e-9)
        return Start([head], [sums[0]], {} if is_noisy else class_pictures(sums))

    def _noise(self, sensitivity: float) -> float:
        """More than one release's noise for privacy will ever come to."""
        if not (epsilon := self._plan.epsilon):
            return 0
        releases = self._plan.releases
        return 8 * sensitivity * math.sqrt(2 * math.log(1.25 * releases / DELTA)) * releases / epsilon

    def _summed(self, arrays: Arrays, noise: float) -> tuple[Arrays, Sizes]:
        means, sizes = self._round(0, arrays, lambda largest: self._subject.bound * largest + noise)
        return [len(sizes) * mean for mean in means], sizes

    def _round(self, number: int, arrays: Arrays, bound: Callable[[int], float]) -> tuple[Arrays, Sizes]:
        """The mean of the sites' answers, and whose they were. After round 0, larger sites weigh more.

        `bound` takes the size of the largest site.
        """
        fleet = self._fleet
        for _ in range(_ATTEMPTS):
            sizes, (strategy, results) = self._ready(), self._strategy()
            state = RecordDict(
                {
                    MAIN_CONFIGS_RECORD: ConfigRecord({Key.CURRENT_ROUND: number}),
                    MAIN_PARAMS_RECORD: parameters_to_arrayrecord(ndarrays_to_parameters(arrays), True),
                }
            )
            context = LegacyContext(Context(fleet.run.run_id, 0, {}, state, {}), strategy=strategy)
            for node in sizes:
                context.client_manager.register(GridClientProxy(node, fleet, fleet.run.run_id))
            workflow = SecAggPlusWorkflow(
                1.0,
                (len(sizes) // 2 + 1) / len(sizes),
                max_weight=float(max(sizes.values()) if number else 1),
                clipping_range=float(bound(max(sizes.values()))),
                quantization_range=_STEPS,
                modulus_range=_MODULUS,
                timeout=self._timeout_s,
            )
            with suppress(KeyError):  # as when a site leaves before it has shared its keys
                workflow(fleet, context)
            if results:
                *means, check = parameters_to_ndarrays(results[0][1].parameters)
                if abs(check[0] - CHECK[0]) < 0.1:
                    return means, {proxy.node_id: sizes[proxy.node_id] for proxy, _ in results}
            log.warning("a site left in the middle of the round, so it starts again")
        raise FederationError(f"round {number} failed {_ATTEMPTS} times")

    def _strategy(self) -> tuple[Any, list[Any]]:
        """With a list that gets the results, of which Flower has by then made each the unmasked mean."""
        plan, results = self._plan, []
        strategy: Any = FedProx(proximal_mu=plan.mu) if plan.method == "fedprox" else FedAvg()

        def keep(_number: int, found: list[Any], _failures: object) -> tuple[None, dict[str, float]]:
            results.extend(found)
            return None, {}

        strategy.aggregate_fit = keep
        return strategy, results

    def _ready(self) -> Sizes:
        """Those that can take part now, which a latecomer may."""
        fleet, until_s = self._fleet, time.monotonic() + self._timeout_s
        while len(sizes := {node: size for node, size in self._roll_call().items() if size}) < LEAST_SITES:
            if len(fleet.names) - len(fleet.withdrawn) < LEAST_SITES or time.monotonic() > until_s:
                raise FederationError(
                    f"under {LEAST_SITES} sites are left, and a lone update cannot be masked"
                )
            time.sleep(1)
        return sizes

    def _roll_call(self) -> Sizes:
        """0 for a site that is still working out its features. One that is new is brought up to date."""
        replies = self._ask("ready", self._fleet.present, _ANSWER_S)
        if self._first and (new := {node for node, told in replies.items() if not told["started"]}):
            started = self._ask("ready", new, self._timeout_s, model=packed(self._first))
            replies = {node: told for node, told in replies.items() if node not in new} | started
        return {node: int(told["size"]) for node, told in replies.items()}

    def _ask(self, action: str, nodes: set[int], timeout_s: float, **more: str | bytes) -> dict[int, Any]:
        content = RecordDict({ENVELOPE: ConfigRecord({"plan": self._plan.model_dump_json(), **more})})
        messages = [Message(content, node, f"{MessageType.QUERY}.{action}") for node in nodes]
        replies = self._fleet.send_and_receive(messages, timeout=timeout_s)
        return {reply.metadata.src_node_id: reply.content.get(ENVELOPE) for reply in replies}

    def _named(self, nodes: Sizes) -> str:
        return ", ".join(sorted(self._fleet.names[node] for node in nodes))
