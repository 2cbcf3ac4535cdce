import asyncio
import gc
import signal

import psutil
import pytest

from daemon.mqtt.link import Link, connection, until_lost
from daemon.tasks import cancel
from sensors.address import Address
from tests.support.live import Client, eventually


@pytest.mark.parametrize("stalled", [False, True])
def test_a_connection_can_be_cancelled_at_any_moment(mosquitto, stalled):
    complaints = []

    async def cancel_at_every_turn():
        asyncio.get_running_loop().set_exception_handler(lambda _, context: complaints.append(context))
        if stalled:
            mosquitto.process.send_signal(signal.SIGSTOP)
        for turns in [40] if stalled else range(60):
            task = asyncio.create_task(Link(Address.parse(mosquitto.url)).keep(until_lost))
            for _ in range(turns):
                await asyncio.sleep(0.001 if stalled else 0)
            await cancel([task])
        still_open = [one for one in psutil.Process().net_connections() if mosquitto.port in one.raddr]
        mosquitto.stop()
        await asyncio.sleep(0.2)
        gc.collect()
        return still_open

    assert len(asyncio.run(cancel_at_every_turn())) <= stalled
    assert complaints == []


def test_what_is_posted_to_a_stalled_broker_arrives_whole_and_in_order(mosquitto):
    texts = [f"{n:03}" * 100_000 for n in range(40)]

    async def post():
        async with connection(Address.parse(mosquitto.url), "test") as client:
            mosquitto.process.send_signal(signal.SIGSTOP)
            asyncio.get_running_loop().call_later(0.5, mosquitto.process.send_signal, signal.SIGCONT)
            for text in texts:
                await client.post("fusionnet/main/reading", text)
            await client.publish("fusionnet/main/state", qos=1)

    with Client(mosquitto.port) as subscriber:
        asyncio.run(post())
        eventually(lambda: subscriber.texts("main/state"))
        assert subscriber.texts("main/reading") == texts
