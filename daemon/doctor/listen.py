"""Runs what devices send through the daemon's own pipeline, and publishes none of it."""

import asyncio
import json
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

import aiomqtt

from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.mqtt.link import connection, subscribe, until_lost
from daemon.service.worker import Report, Worker
from daemon.tasks import first_of
from daemon.udp import udp_input
from fusionnet.model.bundle import Bundle
from sensors.address import Address, client_id
from sensors.topics import ROOT, matched, output_topic, without_covered

_MOST_STRAYS, _STRAY_BYTES = 200, 4000
_HEALTH = output_topic("+", "health")


@dataclass
class Heard:
    own: dict[str, dict[str, Any]] = field(default_factory=dict)  # each space's health, as measured here
    daemons: dict[str, dict[str, Any]] = field(default_factory=dict)  # and as a running daemon reports it
    strays: dict[str, bytes] = field(default_factory=dict)  # topics that nothing maps, with a payload's start
    retained: set[str] = field(default_factory=set)  # input topics that have only an old message


async def listen(config: Config, address: Address, seconds: float) -> Heard:
    heard, router = Heard(), config.router

    def on_report(space: str, report: Report) -> None:
        heard.own[space] = report.health

    bundle = Bundle(config.states.model)
    worker = Worker(config, lambda _: bundle, config.pipeline, lambda *_: None, on_report)
    live: set[str] = set()

    def on_message(message: aiomqtt.Message) -> None:
        topic, payload = message.topic.value, message.payload
        if router.source(topic, payload):
            if len(live) + len(heard.retained) < _MOST_STRAYS:
                (heard.retained if message.retain else live).add(topic)
            if not message.retain:
                worker.put(topic, payload)
        elif space := matched(_HEALTH, topic):
            with suppress(ValueError, RecursionError):
                heard.daemons[space[0]] = json.loads(payload)
        elif len(heard.strays) < _MOST_STRAYS and not (topic.startswith(f"{ROOT}/") and message.retain):
            heard.strays[topic] = payload[:_STRAY_BYTES]

    async with AsyncExitStack() as stack:
        for one in config.inputs.udp:
            with suppress(SetupError):  # a running daemon has the port, and its health tells of those devices
                await stack.enter_async_context(udp_input(one, worker.put, worker.refuse))
        client = await stack.enter_async_context(connection(address, client_id(), on_message=on_message))
        try:
            await subscribe(client, ["#"])
        except SetupError:
            await subscribe(client, without_covered([*router.subscriptions, _HEALTH]))
        await first_of(asyncio.sleep(seconds + 0.1), until_lost(client), worker.run())
    heard.retained -= live
    return heard
