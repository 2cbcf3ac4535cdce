// How a state looks. Each has a shape and its name as well as a colour.

import { el, redraw } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 .01 0z";
const USUAL = new Map([
  ["Idle", ["#9ba7b6", RING]],
  ["Exploratory", ["#5cc8f5", "M3 12h17M13 5l7 7-7 7"]],
  ["Engaged", ["#6fdca0", `${RING}M12 9.5a2.5 2.5 0 1 0 .01 0zM12 12h.01`]],
  ["Active", ["#ff9d5c", "M13 2L5 14h6l-1 8 9-13h-6z"]],
]);
const TAUGHT = [
  ["#c5a3ff", "M12 3l9 9-9 9-9-9z"],
  ["#ffd866", "M12 4l9 16H3z"],
  ["#ff8fb8", "M4 4h16v16H4z"],
  ["#5fe0d5", "M12 3v18M3 12h18"],
  ["#b9e36b", "M3 4h18l-9 16z"],
];

const look = (state, states) =>
  USUAL.get(state) ?? TAUGHT[Math.max(states.indexOf(state), 0) % TAUGHT.length];

export const colourOf = (state, states) => look(state, states)[0];

export function glyph(state, states) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  const [colour, shape] = look(state, states);
  const line = { fill: "none", stroke: "currentColor", "stroke-width": 2.6, "stroke-linecap": "round" };
  const attributes = { viewBox: "0 0 24 24", "aria-hidden": true, "stroke-linejoin": "round", ...line };
  for (const [name, value] of Object.entries(attributes)) svg.setAttribute(name, value);
  path.setAttribute("d", shape);
  svg.style.color = colour;
  svg.append(path);
  return svg;
}

export function showState(node, state, states = []) {
  node.style.color = colourOf(state, states);
  redraw(node, [state, states], () => [glyph(state, states), el("span", {}, state)]);
}

export function remarkOn(reading) {
  if (reading.forced) return "Forced for a rehearsal";
  if (Object.values(reading.seen).every((t) => t === null)) return "No sensor is sending";
  if (!reading.confidence) return "The sensors can tell nothing just now";
  return `${Math.round(100 * reading.confidence)}% sure${reading.unfamiliar ? ", but unlike anything it was taught" : ""}`;
}
