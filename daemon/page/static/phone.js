// The page for a phone that has joined only as a sensor.

import { get, poll } from "./daemon.js";
import { $ } from "./dom.js";
import { offerSensors } from "./sensors.js";
import { showState } from "./states.js";

const space = new URLSearchParams(location.search).get("space") ?? "main";
const sensors = offerSensors($("#sensors"), () => space);

poll(500, async () =>
  showState($("#state"), (await get("state", { space: sensors.space() ?? space })).state ?? "Idle"),
);
