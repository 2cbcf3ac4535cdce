// A space's devices, its cues, and whatever is wrong, in words.

import { post } from "./daemon.js";
import { $, attempt, duration, el, redraw, say, sentence } from "./dom.js";
import { shown } from "./shown.js";

export function showDetails({ devices, health, troubles, cues }) {
  $("#first").hidden = devices.length > 0;
  $("#health").hidden = $("#history").hidden = !devices.length;
  redraw($("#devices"), devices, () => devices.map(device));

  const { count = 0, error, unknown_states: unknown = [] } = health.cues ?? {};
  const wrong = [
    ...troubles,
    health.refused?.last_error,
    health.daemon?.last_error,
    error && `the cues go on as they were, since the config has a mistake: ${error}`,
    ...unknown.map((state) => `a cue waits for “${state}”, which is no state of this model`),
  ];
  redraw($("#troubles"), wrong.filter(Boolean), (texts) =>
    texts.map((text) => el("p", { className: "banner", role: "alert" }, sentence(text))),
  );

  const none =
    "None. A cue in the config sends a message of your own when a state, a scene or a device changes.";
  say(
    $("#cue-count"),
    count ? `${count} in the config. ${cues.length ? "The latest:" : "None has fired yet."}` : none,
  );
  redraw(
    $("#cues"),
    cues.slice(0, 5).map(({ text, ago_s }) => [text, duration(ago_s)]),
    (rows) =>
      rows.map(([text, ago]) =>
        el("li", {}, el("code", {}, text), el("span", { className: "end quiet" }, `${ago} ago`)),
      ),
  );
}

function device({ name, verdict, facts, changes, missing }) {
  const [look, mark] = { Working: ["is-fine", "✓"], Off: ["quiet", "–"] }[verdict] ?? ["is-troubled", "!"];
  return el(
    "li",
    { title: facts.join(" ") },
    el("strong", {}, name),
    el("span", { className: `end ${look}` }, `${mark} ${verdict}`),
    verdict !== "Stopped" && el("p", { className: "quiet" }, facts[0]),
    ...changes.map((change) => el("p", { className: mark === "!" ? look : "quiet" }, sentence(change))),
    missing && forgetting(name),
  );
}

function forgetting(name) {
  const note = el("span", { className: "note", role: "status" });
  const onclick = () => attempt(note, () => post("forget", shown.space, { name }));
  return el("p", {}, el("button", { ariaLabel: `Forget ${name}`, onclick }, "Forget"), note);
}
