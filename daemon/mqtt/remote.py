"""Talks to a running daemon, as its operator."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiomqtt

from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.mqtt.link import connection, explain, subscribe
from daemon.mqtt.logins import Login, broker_address
from sensors.address import client_id
from sensors.topics import command_topic, output_topic

MAX_COMMAND_BYTES = 32_000
_STATUS_S, _REPLY_S = 0.5, 20


def reply_to(name: str, payload: bytes, text: str, ok: bool = True) -> str:
    to = [name[:100], payload[:MAX_COMMAND_BYTES].decode(errors="replace")]
    return json.dumps({"to": to, "ok": ok, "text": text}, ensure_ascii=False)


def unreachable(error: aiomqtt.MqttError, config: Config) -> SetupError:
    hint = "" if config.broker.url else "; `fusionnet run` starts one, and --broker names another"
    return SetupError(explain(error, config.broker.address) + hint)


@asynccontextmanager
async def _listening(
    config: Config, login: Login, topic: str
) -> AsyncIterator[tuple[aiomqtt.Client, asyncio.Queue[bytes]]]:
    address, heard = broker_address(config, login), asyncio.Queue[bytes]()

    def on_message(message: aiomqtt.Message) -> None:
        if message.topic.value == topic:
            heard.put_nowait(message.payload)

    try:
        async with connection(address, client_id(), on_message=on_message) as client:
            await subscribe(client, [topic])
            yield client, heard
    except aiomqtt.MqttError as error:
        raise unreachable(error, config) from error


async def is_served(config: Config, login: Login, space: str) -> bool:
    async with _listening(config, login, output_topic(space, "status")) as (_, heard):
        with suppress(TimeoutError):
            async with asyncio.timeout(_STATUS_S):
                while await heard.get() == b"offline":
                    pass
                return True
    return False


async def command(config: Config, space: str, name: str, payload: str = "") -> str:
    """Returns the daemon's reply, or raises its refusal."""
    wait_s, silence = _REPLY_S, "the daemon did not reply; commands need the operator's login"
    if not await is_served(config, "operator", space):  # a recorder that runs alone may still reply
        wait_s, silence = (
            1,
            f"no daemon serves the space {space} on {config.broker.address}; start `fusionnet run`",
        )
    async with _listening(config, "operator", output_topic(space, "reply")) as (client, heard):
        await client.publish(command_topic(space, name), payload, qos=1)
        try:
            async with asyncio.timeout(wait_s):
                while (reply := json.loads(await heard.get()))["to"] != [name, payload]:
                    pass
        except TimeoutError:
            raise SetupError(silence) from None
    if not reply["ok"]:
        raise SetupError(reply["text"])
    return str(reply["text"])
