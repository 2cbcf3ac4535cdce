"""The daemon's end: a tape and a connection for each recorder that asks. No disk is touched here."""

import asyncio
import time
from dataclasses import dataclass, field

import aiomqtt

from daemon.errors import SetupError
from daemon.mqtt.link import Link
from daemon.record.tape import BATCH_S, Tape, has_ended
from daemon.record.wire import LEASE_S, Cutter, Request, tape_topic
from daemon.service.worker import Worker
from daemon.tasks import Crew, first_of

MAX_RECORDERS = 16


@dataclass
class _Lease:
    starts: int
    tape: Tape = field(default_factory=Tape)
    until_s: float = 0.0


class Sender:
    def __init__(self, link: Link, worker: Worker, crew: Crew) -> None:
        self._link, self._worker, self._crew = link, worker, crew
        self._leases: dict[tuple[str, str], _Lease] = {}

    def is_recording(self, space: str) -> bool:
        return any(own == space for own, _ in self._leases)

    def request(self, space: str, request: Request) -> None:
        lease = self._leases.get((space, request.id))
        if not lease and not request.stop:
            if len(self._leases) >= MAX_RECORDERS:
                raise SetupError(f"the daemon already serves its limit of {MAX_RECORDERS} recorders")
            lease = self._leases[space, request.id] = _Lease(request.starts)
            self._crew.start(self._serve(space, request.id, lease))
        if lease:
            lease.tape.wants_start |= request.starts != lease.starts
            lease.starts, lease.until_s = request.starts, time.monotonic() + LEASE_S
            self._worker.tape(space, lease.tape, on=not request.stop)

    async def _serve(self, space: str, recorder: str, lease: _Lease) -> None:
        cutter = Cutter(space)

        async def send(client: aiomqtt.Client) -> None:
            while True:
                if events := lease.tape.take():
                    for piece in await asyncio.to_thread(list, cutter.pieces(events)):
                        await client.publish(tape_topic(space, recorder), piece)
                await asyncio.sleep(
                    BATCH_S
                )  # also before leaving, since amqtt drops what it has yet to deliver
                if has_ended(events):
                    return

        async def lapse() -> None:
            while (left_s := lease.until_s - time.monotonic()) > 0:  # noqa: ASYNC110 - the end keeps moving
                await asyncio.sleep(left_s)

        try:
            await first_of(self._link.keep(send), lapse())
        finally:
            del self._leases[space, recorder]
            self._worker.tape(space, lease.tape, on=False)
