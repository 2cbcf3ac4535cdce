// The camera with its person map, the spectrogram and the IMU's traces.

import { request } from "./daemon.js";
import { $, el, redraw, surface } from "./dom.js";
import { shown } from "./shown.js";

const ROWS = 500; // five seconds, of sound and of motion
const AXES = [
  ["#ff9d5c", []],
  ["#6fdca0", [6, 3]],
  ["#5cc8f5", [2, 3]],
];
const KINDS = ["camera", "mic", "imu"];

const chosen = (kind) => $(`#${kind} select`).value;
const bytesOf = ({ data }) => Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
const canvasOf = (width, height) => el("canvas", { width, height });
export const cameraName = () => chosen("camera").slice("camera/".length);

let spectrogram, traces, isFetching;

export function forgetPreviews() {
  [spectrogram, traces] = [undefined, []];
  for (const canvas of document.querySelectorAll("#camera canvas, .chart")) canvas.width += 0;
}

for (const kind of KINDS) {
  $(`#${kind} select`).onchange = () => {
    forgetPreviews();
    shown.refresh();
  };
}

export function showDevices({ devices }) {
  for (const kind of KINDS) {
    const own = devices.filter(({ name }) => name.startsWith(`${kind}/`));
    const [select, live] = [$(`#${kind} select`), own.filter((device) => device.live)];
    const [names, before] = [(live.length ? live : own).map(({ name }) => name), select.value];
    redraw(select, names, () =>
      names.map((name) => new Option(name.slice(kind.length + 1), name, false, name === before)),
    );
    select.disabled = names.length < 2;
    $(`#${kind}`).hidden = !names.length;
    $(`#${kind}`).classList.toggle("is-stale", !live.length);
  }
  $("#now").classList.toggle("wide", devices.length > 0 && $("#camera").hidden);
}

export function showPreviews(previews, reading) {
  const [camera, mic, imu] = KINDS.map((kind) => previews[chosen(kind)]);
  if (mic) showSound(mic.mel);
  if (imu) showMotion(imu.rows);
  if (camera && !isFetching) {
    isFetching = true;
    // A picture that cannot be had or shown is soon followed by another.
    showPicture(camera.person, reading)
      .catch(() => {})
      .finally(() => (isFetching = false));
  }
}

async function showPicture(person, reading) {
  const [{ space }, device] = [shown, chosen("camera")];
  const picture = await createImageBitmap(await request("picture", { space, device }));
  const canvas = $("#picture canvas");
  if (space === shown.space && device === chosen("camera")) {
    const [width, height] = [640, Math.round((640 * picture.height) / picture.width)];
    const pen = Object.assign(canvas, { width, height }).getContext("2d");
    $("#picture").style.setProperty("--aspect", width / height);
    pen.drawImage(picture, 0, 0, width, height);
    if (person && $("#show-people").checked) {
      const map = painted(bytesOf(person), person.width, (level) => [40, 230, 150, 0.55 * level]);
      pen.drawImage(map, 0, 0, width, height);
      // With several cameras, the position may be another's.
      if (reading.x !== null && $("#camera select").disabled)
        mark(pen, reading.x * width, reading.y * height);
    }
  }
  picture.close();
}

function mark(pen, x, y) {
  pen.arc(x, y, 7, 0, 2 * Math.PI);
  for (const [strokeStyle, lineWidth] of [
    ["#000", 5],
    ["#fff", 2.5],
  ])
    Object.assign(pen, { strokeStyle, lineWidth }).stroke();
}

function painted(levels, width, colour) {
  const image = new ImageData(width, levels.length / width);
  levels.forEach((level, n) => image.data.set(colour(level), 4 * n));
  const canvas = canvasOf(width, image.height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function showSound(mel) {
  if (!mel.data) return;
  const glow = (level) => [
    11 + 2.2 * (level - 70),
    14 + 2 * (level - 120),
    18 + 1.3 * Math.min(level, 190 - level / 2),
    255,
  ];
  const news = painted(bytesOf(mel), mel.width, glow);
  // Time runs down this canvas, which is turned as it is drawn.
  const scrolled = canvasOf(mel.width, ROWS);
  if (spectrogram) scrolled.getContext("2d").drawImage(spectrogram, 0, -news.height);
  scrolled.getContext("2d").drawImage(news, 0, ROWS - news.height);
  spectrogram = scrolled;
  const { pen, width, height } = surface($("#mic canvas"));
  pen.translate(0, height);
  pen.rotate(-Math.PI / 2);
  pen.drawImage(spectrogram, 0, 0, height, width);
}

function showMotion(rows) {
  traces = [...traces, ...rows].slice(-ROWS);
  const { pen, width, height } = surface($("#imu canvas"));
  [
    ["m/s²", 12],
    ["rad/s", 2],
  ].forEach(([unit, least], half) => {
    const most = Math.max(least, ...traces.flatMap((row) => row.slice(3 * half, 3 * half + 3).map(Math.abs)));
    AXES.forEach(([colour, dashes], axis) => {
      pen.beginPath();
      traces.forEach((row, n) => {
        pen.lineTo(
          width * (1 - (traces.length - n) / ROWS),
          (height / 4) * (2 * half + 1 - (0.9 * row[3 * half + axis]) / most),
        );
      });
      Object.assign(pen, { strokeStyle: colour, lineWidth: 1.4 }).setLineDash(dashes);
      pen.stroke();
    });
    const label = [`±${Math.round(most)} ${unit}`, 6, (half * height) / 2 + 11];
    Object.assign(pen, { strokeStyle: "#0b0e12", fillStyle: "#e9edf2", lineWidth: 5 }).setLineDash([]);
    pen.strokeText(...label);
    pen.fillText(...label);
  });
}
