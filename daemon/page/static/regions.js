// Draws and edits the parts of the picture to ignore or to watch.

import { get, post } from "./daemon.js";
import { $, attempt, el, note, redraw } from "./dom.js";
import { cameraName } from "./previews.js";
import { shown } from "./shown.js";

const USES = { ignore: "Ignored", watch: "Watched" };
const SIDES = ["Left", "Top", "Right", "Bottom"];
const SMALLEST = 0.02;
const picture = $("#picture");

let drawing,
  corner,
  saving = Promise.resolve(),
  refusals = 0,
  shownRefusals = 0;

export function showRegions({ regions, configured }) {
  const all = Object.keys(USES).flatMap((use) =>
    [...configured[use].map((one) => ({ ...one, isFixed: true })), ...regions[use]]
      .filter(({ camera }) => camera === null || camera === cameraName())
      .map((one) => ({ ...one, use })),
  );
  redraw($("#boxes"), all, () => all.map(outline));
  // Not under someone's fingers, or the digits that they are typing would be lost.
  const isTyping = document.activeElement.matches("#regions input") && refusals === shownRefusals;
  if (!isTyping) redraw($("#regions"), [all, (shownRefusals = refusals)], () => all.map(row));
}

function outline({ use, box: [left, top, right, bottom] }) {
  const inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
  return el("div", { className: `box ${use}`, style: { inset } }, el("span", {}, USES[use]));
}

function row({ use, box, camera, isFixed }, number) {
  if (isFixed) return el("li", { className: "quiet" }, `${USES[use]}, by the config file`);
  // A box is known by its sides, which this row may have changed since it was drawn.
  const replaceBy = (...boxes) => {
    const former = String(box);
    box = boxes[0];
    if (!box) $(`#draw-${use}`).focus();
    save(use, (own) =>
      own.flatMap((one) =>
        one.camera === camera && String(one.box) === former ? boxes.map((box) => ({ box, camera })) : [one],
      ),
    );
  };
  // On the way to a new place, a box's sides may cross for a moment.
  const edited = () => {
    const sides = inputs.map((input) => input.valueAsNumber / 100);
    if (sides[0] < sides[2] && sides[1] < sides[3]) replaceBy(sides);
    else note($("#regions-note"), "Not saved yet: left must be less than right, and top than bottom.", true);
  };
  const inputs = box.map((share, n) =>
    el("input", {
      type: "number",
      min: 0,
      max: 100,
      value: Math.round(100 * share),
      name: `${number}-${n}`,
      onchange: edited,
    }),
  );
  return el(
    "li",
    {},
    el("p", {}, `${USES[use]}, in percent`),
    ...inputs.map((input, n) => el("label", {}, `${SIDES[n]} `, input)),
    el("button", { className: "end", onclick: () => replaceBy() }, "Remove"),
  );
}

// One at a time, and each from what the daemon has then, so that quick edits do not undo each other.
function save(use, changed) {
  const { space } = shown;
  saving = saving.then(() =>
    attempt($("#regions-note"), async () => {
      try {
        const { regions } = await get("details", { space });
        await post("regions", space, { ...regions, [use]: changed(regions[use]) });
      } catch (error) {
        refusals += 1;
        throw error;
      } finally {
        shown.refresh();
      }
    }),
  );
}

function arm(use) {
  [drawing, corner] = [use, undefined];
  $("#draft")?.remove();
  picture.classList.toggle("is-drawing", Boolean(use));
  picture.tabIndex = use ? 0 : -1;
  for (const name of Object.keys(USES)) $(`#draw-${name}`).ariaPressed = name === use;
  note(
    $("#regions-note"),
    use ? "Drag over the picture, or press Enter for a box whose sides you can type." : "",
  );
  if (use) picture.focus();
}

function add(box) {
  const [use, camera] = [drawing, cameraName()];
  arm();
  $(`#draw-${use}`).focus();
  save(use, (own) => [
    ...own.filter((one) => one.camera !== camera || String(one.box) !== String(box)),
    { box, camera },
  ]);
}

function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = picture.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map(
    (share) => Math.round(100 * Math.min(Math.max(share, 0), 1)) / 100,
  );
}

const boxTo = ([x, y]) => [Math.min, Math.max].flatMap((edge) => [edge(x, corner[0]), edge(y, corner[1])]);

for (const use of Object.keys(USES)) $(`#draw-${use}`).onclick = () => arm(drawing === use ? undefined : use);
addEventListener("hashchange", () => arm());
picture.onkeydown = (event) => {
  if (drawing && event.key === "Escape") arm();
  if (drawing && event.key === "Enter") {
    event.preventDefault();
    add([0.35, 0.3, 0.65, 0.7]);
  }
};
picture.onpointerdown = (event) => {
  if (!drawing) return;
  corner = pointOf(event);
  picture.setPointerCapture(event.pointerId);
};
picture.onpointermove = (event) => {
  if (!corner) return;
  $("#draft")?.remove();
  picture.append(Object.assign(outline({ use: drawing, box: boxTo(pointOf(event)) }), { id: "draft" }));
};
picture.onpointerup = (event) => {
  if (!corner) return;
  const box = boxTo(pointOf(event));
  if (Math.min(box[2] - box[0], box[3] - box[1]) < SMALLEST) arm(drawing);
  else add(box);
};
picture.onpointercancel = () => arm(drawing);
