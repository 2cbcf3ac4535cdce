"""A site: it answers the coordinator from its own features, and sends nothing of them unmasked."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np
from flwr.app import ConfigRecord, Context, Error, Message, MessageType, RecordDict
from flwr.client.mod import LocalDpMod, secaggplus_mod
from flwr.common import Code, FitRes, Status, ndarrays_to_parameters, parameters_to_ndarrays
from flwr.common.secure_aggregation.secaggplus_constants import RECORD_KEY_STATE
from flwr.compat.common.recorddict_compat import (
    fitres_to_recorddict,
    recorddict_to_fitins,
    recorddict_to_fitres,
)
from pydantic import ValidationError

from fusionnet.errors import FederationError, LessonError, SceneError
from fusionnet.federation.learning import lda_sums, trained
from fusionnet.federation.line import Line
from fusionnet.federation.plan import DELTA, MOST_EPSILON, Plan
from fusionnet.federation.subject import Holding, Start, Subject, WithdrawalError
from fusionnet.federation.terms import CHECK, ENVELOPE, LDA_SENSITIVITY, UPDATE_NORM, unpacked, with_weights
from sensors.files.errors import FileError

log = logging.getLogger(__name__)


class Site:
    def __init__(self, hold: Callable[[Plan], Holding], subject_of: Callable[[Plan], Subject]) -> None:
        self.plan: Plan
        self._hold, self._subject_of = hold, subject_of
        self._holding: Future[Holding] = Future()
        self._has_worked = False
        self._first: Start | None = None

    def take_part(self, line: Line) -> Start:
        """Returns the model that the run ends with."""
        context = Context(0, line.open(), {}, RecordDict(), {})
        last_word = None
        try:
            while (message := line.receive()).metadata.message_type != f"{MessageType.QUERY}.end":
                line.send(self.answer(message, context))
            last_word = Message(RecordDict(), reply_to=message)
        except WithdrawalError as error:
            last_word = Message(Error(0, error.reason), reply_to=message)
            raise FederationError(f"this site withdraws, since {error}") from error
        finally:
            line.close(last_word)
        told: Any = message.content[ENVELOPE]
        if "error" in told:
            raise FederationError(f"the coordinator ended the run: {told['error']!r:.300}")
        if not self._has_worked:
            log.warning(
                "the run ended before this site could take part, so the model has nothing of its data"
            )
        self.plan = Plan.model_validate_json(told["plan"])
        return unpacked(told["model"])

    def answer(self, message: Message, context: Context) -> Message:
        if message.metadata.message_type == MessageType.TRAIN:
            try:
                return secaggplus_mod(message, context, self._checked)
            except (KeyError, ValueError):  # another site left between two stages, and the round starts again
                log.info("a round was broken off")
                return Message(RecordDict({ENVELOPE: ConfigRecord({"broken": True})}), reply_to=message)
        told: Any = message.content[ENVELOPE]
        self._agree(told["plan"])
        if "model" in told:
            self._first = unpacked(told["model"])
        standing = ConfigRecord({"size": self._size(), "started": bool(self._first)})
        return Message(RecordDict({ENVELOPE: standing}), reply_to=message)

    def _size(self) -> int:
        """0 until the features are worked out, which goes on beside the roll calls."""
        try:
            return self._holding.result(0.2).size
        except TimeoutError:
            return 0
        except (FileError, LessonError, SceneError) as error:
            raise WithdrawalError("its data cannot be used", str(error)) from error

    def _prepare(self) -> None:
        try:
            self._holding.set_result(self._hold(self.plan))
        except Exception as error:  # noqa: BLE001 - it is raised again at the next roll call
            self._holding.set_exception(error)

    def _agree(self, text: str) -> None:
        try:
            plan = Plan.model_validate_json(text)
        except ValidationError as error:
            raise WithdrawalError("it has another version of DeepFusionNet") from error
        if not hasattr(self, "plan"):
            log.info("joining a run of %s on %d %s", plan.method, len(plan.labels), plan.subject)
            self.plan = plan
            threading.Thread(target=self._prepare, daemon=True).start()

    def _checked(self, message: Message, context: Context) -> Message:
        """Masking would hide a fault that spoils everyone's sum, and Flower clips in silence."""
        told: Any = context.state.config_records[RECORD_KEY_STATE]
        plan = self.plan
        if plan.epsilon:
            epsilon, delta = min(plan.epsilon / plan.releases, MOST_EPSILON), DELTA / plan.releases
            terms = (1e30, LDA_SENSITIVITY) if plan.method == "lda" else (UPDATE_NORM, 2 * UPDATE_NORM)
            reply = LocalDpMod(*terms, epsilon, delta)(message, context, self._work)
        else:
            reply = self._work(message, context)
        result = recorddict_to_fitres(reply.content, keep_input=True)
        arrays = parameters_to_ndarrays(result.parameters)
        if not all(np.isfinite(array).all() for array in arrays):
            raise WithdrawalError("its update is not all numbers")
        if (
            max(np.abs(array).max() for array in arrays) > told["clipping_range"]
            or result.num_examples > told["max_weight"]
        ):
            raise WithdrawalError("its update is out of range")
        result.parameters = ndarrays_to_parameters([*(array.astype(float) for array in arrays), CHECK])
        return Message(fitres_to_recorddict(result, keep_input=True), reply_to=message)

    def _work(self, message: Message, _context: Context) -> Message:
        order, plan = recorddict_to_fitins(message.content, keep_input=True), self.plan
        holding, self._has_worked, weight = self._holding.result(), True, 1
        if plan.method == "lda":
            arrays = lda_sums(holding.heads[0])
        elif not self._first and not plan.epsilon:
            arrays = holding.census
        else:
            assert self._first
            heads, arrays = with_weights(self._first.heads, parameters_to_ndarrays(order.parameters)), []
            pace, mu = self._subject_of(plan).pace, float(order.config.get("proximal_mu", 0))
            for own in zip(holding.heads, heads, self._first.heads, self._first.counts, strict=True):
                arrays += trained(*own, pace, plan.epochs, mu)
            weight = holding.size
            log.info("trained in round %s of %d", message.metadata.group_id, plan.rounds)
        result = FitRes(Status(Code.OK, ""), ndarrays_to_parameters(arrays), weight, {})
        return Message(fitres_to_recorddict(result, keep_input=True), reply_to=message)
