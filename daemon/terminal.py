"""Shows a space's states in the terminal, as any subscriber could."""

import json
from typing import Any

import aiomqtt
from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from daemon.mqtt.link import Link, until_lost
from sensors.address import Address
from sensors.topics import output_topic

_COLOURS = {"Idle": "blue", "Exploratory": "cyan", "Engaged": "green", "Active": "magenta"}


class _Display:
    """A line for each change, and under them live bars if the output is a terminal."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._reading: dict[str, Any] = {}
        self._scenes = ""
        self._started_s: float | None = None

    def on_message(self, message: aiomqtt.Message) -> None:
        name = message.topic.value.rsplit("/", 1)[-1]
        if name == "health":
            self._scenes = json.loads(message.payload)["scenes"]
        elif name == "reading":
            before, now = self._reading, json.loads(message.payload)
            self._reading, self._started_s = now, self._started_s or now["t"]
            at = f"{now['t'] - self._started_s:6.1f} s  "
            if now["state"] != before.get("state"):
                self._console.print(
                    Text.assemble(at, (now["state"], f"bold {_COLOURS.get(now['state'], 'yellow')}"))
                )
            if now["scene"] != before.get("scene"):
                self._console.print(Text(f"{at}scene: {now['scene']}"))

    def __rich__(self) -> Table:
        table, reading = Table.grid(padding=(0, 2)), self._reading
        if reading:
            table.add_row()
            levels = {name: reading[name] for name in ("motion", "loudness")}
            for name, value in (reading["probabilities"] | levels).items():
                colour = _COLOURS.get(name, "white")
                bar = ProgressBar(1, value, width=40, complete_style=colour, finished_style=colour)
                table.add_row(
                    Text(name, f"bold reverse {colour}" if name == reading["state"] else ""),
                    bar,
                    f"{value:.2f}",
                )
            table.add_row("scene", Text(reading["scene"] or self._scenes))
        return table


async def show_states(address: Address, space: str) -> None:
    console = Console(highlight=False, markup=False)
    display = _Display(console)
    console.print(f"Subscribe to {output_topic(space, 'state')} on {address}. Ctrl-C stops.")

    async def subscribe(client: aiomqtt.Client) -> None:
        await client.subscribe([(output_topic(space, name), 0) for name in ("reading", "health")])
        await until_lost(client)

    with Live(display, console=console, refresh_per_second=10, transient=True):
        await Link(address).keep(subscribe, on_message=display.on_message)
