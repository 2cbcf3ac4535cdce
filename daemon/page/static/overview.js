// Every space at once. It asks for no pictures.

import { $, el, redraw, say } from "./dom.js";
import { linkTo } from "./shown.js";
import { remarkOn, showState } from "./states.js";
import { Timeline } from "./timeline.js";

const timelines = new Map();

const tile = (name) =>
  el(
    "a",
    { className: "card", href: linkTo(name), name },
    el("h2", {}, name),
    el("p", { className: "state" }),
    el("p", { className: "quiet" }),
    el("canvas", { role: "img", ariaLabel: "The last two minutes" }),
    el("p"),
  );

// Returns whether the daemon has started again.
export function showOverview({ run, now, spaces }) {
  say($("title"), "All spaces · DeepFusionNet");
  const names = spaces.map(({ name }) => name);
  redraw($("#overview"), names, () => (names.length ? names : ["main"]).map(tile));
  const restarts = spaces.map(({ name, reading, timeline: points, devices }, n) => {
    const [, state, remark, canvas, health] = $("#overview").children[n].children;
    const [states, timeline] = [Object.keys(reading.probabilities), timelines.get(name) ?? new Timeline()];
    const isNew = timelines.set(name, timeline).get(name).add(run, now, points);
    const troubled = devices.filter(({ verdict }) => !["Working", "Off"].includes(verdict));
    const working = devices.filter(({ verdict }) => verdict === "Working").length;
    const fine = devices.length
      ? `${working} device${working === 1 ? "" : "s"} working`
      : "Connect a first sensor";
    showState(state, reading.state, states);
    say(remark, [remarkOn(reading), reading.scene, reading.place].filter(Boolean).join(" · "));
    timeline.draw(canvas, now, states, true);
    say(health, troubled.map((device) => `${device.name}: ${device.verdict}`).join(" · ") || fine);
    health.className = troubled.length ? "is-troubled" : "quiet";
    return isNew;
  });
  return restarts.includes(true);
}
