// The buttons that make this device a sensor.

import { request } from "./daemon.js";
import { el, note, say } from "./dom.js";
import { camera, imu, mic } from "./sources.js";

const SOURCES = { camera: ["Camera", camera], mic: ["Microphone", mic], imu: ["Motion", imu] };
const NAME = /^[^/+#]{1,64}$/;

function explained(error, thing) {
  const reasons = {
    NotAllowedError: `Permission for the ${thing} was denied. Allow it in this site's settings, beside the address, and for the browser in the system's privacy settings.`,
    NotFoundError: `This device has no ${thing}.`,
    NotReadableError: `The ${thing} cannot be started. Another program may be using it.`,
  };
  return reasons[error.name] ?? error.message;
}

// `spaceNow` gives the space to send to, unless another is typed.
export function offerSensors(parent, spaceNow) {
  localStorage.device ||= `browser-${crypto.randomUUID().slice(0, 4)}`;
  const device = el("input", { value: localStorage.device, maxLength: 64 });
  const space = el("input", { placeholder: "this one", maxLength: 64 });
  const video = el("video", {
    muted: true,
    playsInline: true,
    hidden: true,
    ariaLabel: "What the camera sends",
  });
  const facing = el("select", {}, new Option("Front", "user"), new Option("Back", "environment"));
  const [problem, status] = [0, 1].map(() => el("p", { className: "note", role: "status" }));
  const running = new Map();
  let target, wakeLock;

  async function start(kind) {
    if (running.has(kind)) return;
    const [title, source] = SOURCES[kind];
    if (!running.size) target = { space: space.value.trim() || spaceNow(), device: device.value.trim() };
    if (!NAME.test(target.space) || !NAME.test(target.device))
      return note(problem, "A name is 1 to 64 characters, without / + or #.", true);
    localStorage.device = target.device;
    const stop = new AbortController();
    const query = { ...target, kind };
    // What the daemon misses while it is away is of no use later.
    const send = (body) =>
      request("sense", query, { method: "POST", body, signal: AbortSignal.timeout(3000) }).catch(() => {});
    running.set(kind, stop);
    note(problem, "");
    update();
    try {
      await source({ send, stopped: stop.signal, video, facing: facing.value });
    } catch (error) {
      note(problem, explained(error, kind === "imu" ? "motion sensor" : title.toLowerCase()), true);
    } finally {
      stop.abort();
      running.delete(kind);
      update();
    }
  }

  const buttons = Object.entries(SOURCES).map(([kind, [title]]) =>
    el(
      "button",
      { name: kind, onclick: () => (running.has(kind) ? running.get(kind).abort() : start(kind)) },
      title,
    ),
  );

  function update() {
    for (const button of buttons) button.ariaPressed = running.has(button.name);
    device.disabled = space.disabled = running.size > 0;
    facing.disabled = running.has("camera");
    say(status, running.size ? `Sending to ${target.space} as ${target.device}.` : "");
    // A phone that falls asleep stops its sensors, and the lock is lost whenever the page is hidden.
    wakeLock?.then((lock) => lock?.release());
    wakeLock = running.size && !document.hidden ? navigator.wakeLock?.request().catch(() => {}) : undefined;
  }

  document.addEventListener("visibilitychange", update);
  const row = (...children) => el("div", { className: "row" }, ...children);
  const settings = row(
    el("label", {}, "Name ", device),
    el("label", {}, "Space ", space),
    navigator.maxTouchPoints > 0 && el("label", {}, "Lens ", facing),
  );
  parent.append(row(...buttons), settings, problem, status, video);
  update();
  // Returns at once if it cannot, and otherwise when it ends: whether all went well.
  async function startHere(kind) {
    if (running.size && target.space !== spaceNow()) {
      note(problem, `This device is sending to ${target.space}. Switch that off first.`, true);
    } else {
      space.value = "";
      await start(kind);
    }
    return !problem.textContent;
  }

  return { startHere, space: () => target?.space };
}
