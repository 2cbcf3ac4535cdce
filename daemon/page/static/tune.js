// Forces a state, and sets the steadiness.

import { post } from "./daemon.js";
import { $, attempt, el, redraw, say } from "./dom.js";
import { shown } from "./shown.js";
import { glyph } from "./states.js";

const slider = $("#steadiness");
let touchedMs = -Infinity; // a report that was on its way must not pull the slider back
let saving = Promise.resolve();

function send(path, body) {
  const { space } = shown;
  saving = saving.then(() => attempt($("#tune-note"), () => post(path, space, body))).then(shown.refresh);
}

export function showTuning({ health, forced, steady_s, configured }) {
  const states = health.model?.states ?? [];
  const button = (state) =>
    el(
      "button",
      {
        name: state,
        ariaPressed: state === forced?.state,
        onclick: () => send("force", { state, seconds: +$("#force-for").value }),
      },
      glyph(state, states),
      state,
    );
  redraw($("#force"), [states, forced?.state], () => [...new Set(["Idle", ...states])].map(button));
  $("#release").ariaDisabled = !forced;
  $("#steady-reset").ariaDisabled = steady_s === configured.steady_s;
  if (performance.now() > touchedMs + 1500 && !slider.matches(":active")) {
    Object.assign(slider, { max: Math.max(5, configured.steady_s, steady_s), value: steady_s });
    say($("#steady-s"), `${steady_s} s`);
  }
}

slider.oninput = () => {
  touchedMs = performance.now();
  say($("#steady-s"), `${slider.value} s`);
};
slider.onchange = () => send("steadiness", { steady_s: slider.valueAsNumber });
$("#steady-reset").onclick = () => {
  touchedMs = -Infinity;
  send("steadiness", { steady_s: null });
};
$("#release").onclick = () => send("force", { state: null });
