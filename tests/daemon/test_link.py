import asyncio
import gc
import signal

import psutil
import pytest

from daemon.mqtt.link import Link, until_lost
from daemon.tasks import cancel
from sensors.address import Address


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
