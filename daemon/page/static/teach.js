// Records takes, trains a model from them, and switches models.

import { post, sleep } from "./daemon.js";
import { $, attempt, el, note, percent, redraw, sentence } from "./dom.js";
import { shown } from "./shown.js";

const [COUNTDOWN_S, TIMED_S] = [5, 15];
const hold = $("#hold");
const told = $("#take-note");

let isHeld = false,
  isBusy = false,
  isCancelled = false;

const act = (node, path, body) => attempt(node, () => post(path, shown.space, body)).then(shown.refresh);

export function showTeaching({ takes, models, job }) {
  redraw($("#takes"), takes, () => takes.map(take));
  redraw($("#labels"), [...new Set(takes.map(({ label }) => label).filter(Boolean))], (labels) =>
    labels.map((label) => new Option(label)),
  );
  const inUse = shown.details?.health.model?.name;
  redraw($("#models"), [models, inUse], () => models.map((one) => model(one, one.name === inUse)));
  $("#train").ariaDisabled = Boolean(job?.doing);
  const text = job?.error ?? (job?.doing ? `training, ${job.doing}…` : job?.model && `made ${job.model}`);
  note($("#job"), text ? sentence(text) : "", Boolean(job?.error));
}

function take({ name, label, seconds }) {
  const what = label ? `${label}, ${Math.round(seconds)} s` : `${name}, which has no label or is damaged`;
  const remove = () => confirm(`Delete this take for good?\n${what}`) && act(told, "delete-take", { name });
  return el(
    "li",
    {},
    what,
    el("button", { className: "end", name, ariaLabel: `Delete ${what}`, onclick: remove }, "Delete"),
  );
}

function model({ name, states, score }, isInUse) {
  const use = () => act($("#model-note"), "model", { name });
  const named = states.map((state) =>
    score && Object.hasOwn(score.right, state) ? `${state} ${percent(score.right[state])}` : state,
  );
  return el(
    "li",
    {},
    el("strong", {}, name),
    el(
      "button",
      { className: "end", name, ariaPressed: isInUse, ariaLabel: `Use ${name}`, onclick: use },
      isInUse ? "In use" : "Use",
    ),
    score &&
      el(
        "p",
        {},
        `${percent(score.accuracy)} right on ${Math.round(score.unseen_s)} s that it did not see (${score.held_out}).`,
      ),
    el("p", { className: "quiet" }, named.join(" · ")),
  );
}

function cutShort() {
  throw new Error("the take was cut short; if it is in the list, keep it or delete it");
}

async function record(countdownS, goesOn) {
  isCancelled = isBusy;
  if (isBusy) return;
  const [{ space }, label] = [shown, $("#label").value.trim()];
  isBusy = true;
  await attempt(told, async () => {
    if (!label) throw new Error("name the state first");
    for (let left = countdownS; left > 0; left--) {
      note(told, `Recording in ${left}… Press again to cancel.`);
      await sleep(1000);
      if (isCancelled) return note(told, "");
    }
    let { rolling } = await post("take", space, { step: "begin", label });
    hold.classList.add("is-rolling");
    for (
      let began = performance.now(), seconds = 0;
      rolling && !isCancelled && goesOn(seconds);
      seconds = (performance.now() - began) / 1000
    ) {
      note(told, `● Recording ${label}: ${Math.floor(seconds)} s`);
      ({ rolling } = await post("take", space, { step: "hold" }).catch(cutShort));
      await sleep(100);
    }
    await post("take", space, { step: "end" });
    note(told, `Kept a take of ${label}.`);
  });
  hold.classList.remove("is-rolling");
  isBusy = false;
  shown.refresh();
}

function press() {
  isHeld = true;
  record(0, () => isHeld);
}

hold.onpointerdown = (event) => {
  if (event.button) return;
  hold.setPointerCapture(event.pointerId);
  press();
};
hold.onkeydown = (event) => ([" ", "Enter"].includes(event.key) && !event.repeat ? press() : undefined);
hold.onpointerup =
  hold.onpointercancel =
  hold.onkeyup =
  hold.onblur =
    () => {
      isHeld = false;
    };
hold.oncontextmenu = (event) => event.preventDefault(); // a long press on a phone
$("#timed").onclick = () => record(COUNTDOWN_S, (seconds) => seconds < TIMED_S);
$("#train").onclick = () => act($("#train-note"), "train");
