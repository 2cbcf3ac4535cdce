// A space's newest reading.

import { $, duration, el, fact, percent, redraw, say } from "./dom.js";
import { shown } from "./shown.js";
import { colourOf, glyph, remarkOn, showState } from "./states.js";

const FACTS = ["Scene", "Place", "Visit", "Position", "Motion", "Loudness"];

export function showNow(reading) {
  const states = Object.keys(reading.probabilities);
  const { health = {}, forced } = shown.details ?? {};
  say($("title"), `${reading.state} · ${shown.space} · DeepFusionNet`);
  say($("#space-name"), shown.space);
  showState($("#state"), reading.state, states);
  say(
    $("#remark"),
    remarkOn(reading) + (reading.forced && forced ? `, ${duration(forced.left_s)} left` : ""),
  );

  redraw($("#probabilities"), states, () =>
    states.flatMap((state) => [
      el("span", {}, glyph(state, states), state),
      el("div", { className: "bar", style: { color: colourOf(state, states) } }, el("div")),
      el("output", { ariaLive: "off" }),
    ]),
  );
  $("#probabilities")
    .querySelectorAll(".bar")
    .forEach((bar, n) => {
      const share = reading.probabilities[states[n]];
      bar.firstChild.style.transform = `scaleX(${share})`;
      say(bar.nextSibling, percent(share));
    });

  const lane = (status) => (!status || status === "ready" ? "–" : status.replace(/ \[.*\]/, ""));
  const values = [
    reading.scene ?? lane(health.scenes),
    reading.place ?? (health.places === "off" ? "no map" : lane(health.places)),
    reading.dwell ? duration(reading.dwell) : "–",
    reading.x === null ? "–" : `${reading.x.toFixed(2)}, ${reading.y.toFixed(2)}`,
    percent(reading.motion),
    percent(reading.loudness),
  ];
  redraw($("#facts"), FACTS, () => FACTS.map((name) => fact(name)));
  $("#facts")
    .querySelectorAll("dd")
    .forEach((node, n) => say(node, values[n]));
}
