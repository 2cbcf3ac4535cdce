// Reads this device's sensors as the payloads of the input topics. Each runs until it is stopped or fails.
// Times count from this page's start: a phone's date may be wrong, and the daemon works out the offset.

const FRAME_MS = 1000 / 15;
const LONGEST_SIDE_PX = 640;
const MOTION_MS = 80;
const MOST_WAITING = 12; // chunks of sound, which is about a second

const until = (signal) =>
  new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", resolve)));

// A hidden page's own timers run once a second, and an artist's patch will be in front of this one.
function every(ms, stopped, task) {
  const ticker = new Worker("/static/ticker.js");
  let isBusy = false;
  ticker.onmessage = async () => {
    if (isBusy) return;
    isBusy = true;
    await task().finally(() => (isBusy = false));
  };
  ticker.postMessage(ms);
  until(stopped).then(() => ticker.terminate());
}

async function opened(constraints, stopped) {
  const stream = await navigator.mediaDevices.getUserMedia(constraints);
  const [track] = stream.getTracks();
  until(stopped).then(() => track.stop());
  const lost = new Promise(
    (_, reject) => (track.onended = () => reject(new Error("The sensor was unplugged or taken away."))),
  );
  return { stream, track, ended: Promise.race([lost, until(stopped)]) };
}

export async function camera({ send, stopped, video, facing }) {
  const { stream, track, ended } = await opened(
    { video: { facingMode: facing, width: LONGEST_SIDE_PX } },
    stopped,
  );
  const canvas = document.createElement("canvas");
  Object.assign(video, { srcObject: stream, hidden: false });
  until(stopped).then(() => Object.assign(video, { srcObject: null, hidden: true }));
  every(FRAME_MS, stopped, async () => {
    if (video.paused) await video.play();
    const scale = Math.min(LONGEST_SIDE_PX / Math.max(video.videoWidth, video.videoHeight), 1);
    if (track.muted || !video.videoWidth) return;
    const t = performance.now() / 1000;
    Object.assign(canvas, { width: video.videoWidth * scale, height: video.videoHeight * scale });
    canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
    await send(JSON.stringify({ t, data: canvas.toDataURL("image/jpeg", 0.8) }));
  });
  await ended;
}

export async function mic({ send, stopped }) {
  // A call's processing would take out the very sounds that matter.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const { stream, ended } = await opened({ audio }, stopped);
  const context = new AudioContext();
  until(stopped).then(() => context.close());
  await context.audioWorklet.addModule("/static/chunker.js");
  const chunker = new AudioWorkletNode(context, "chunker", {
    numberOfOutputs: 0,
    channelCount: 1,
    channelCountMode: "explicit",
  });
  context.createMediaStreamSource(stream).connect(chunker);
  const waiting = [];
  let isBusy = false;
  chunker.port.onmessage = async ({ data }) => {
    if (waiting.push(data) > MOST_WAITING) waiting.shift();
    if (isBusy) return;
    isBusy = true;
    while (waiting.length) await send(stampedWav(waiting.splice(0), context.sampleRate));
    isBusy = false;
  };
  await context.resume();
  await ended;
}

function stampedWav(chunks, rateHz) {
  const size = chunks.reduce((total, { samples }) => total + samples.byteLength, 0);
  const microseconds = BigUint64Array.of(BigInt(Math.round((1e6 * chunks[0].first) / rateHz)));
  const [words, halves] = [Uint32Array, Uint16Array].map(
    (type) =>
      (...values) =>
        type.of(...values),
  );
  const format = ["fmt ", words(16), halves(1, 1), words(rateHz, 2 * rateHz), halves(2, 16)];
  return new Blob([
    "FNT1",
    microseconds,
    "RIFF",
    words(36 + size),
    "WAVE",
    ...format,
    "data",
    words(size),
    ...chunks.map(({ samples }) => samples),
  ]);
}

export async function imu({ send, stopped }) {
  const permission = await globalThis.DeviceMotionEvent?.requestPermission?.();
  if (permission === "denied") throw new DOMException("", "NotAllowedError");
  let waiting = [],
    isHeard = false;
  const onMotion = ({ timeStamp, accelerationIncludingGravity: force, rotationRate: turn }) => {
    if (typeof force?.x !== "number") return;
    const [gx, gy, gz] = [turn?.alpha, turn?.beta, turn?.gamma].map(
      (degrees) => ((degrees ?? 0) * Math.PI) / 180,
    );
    waiting = [
      ...waiting.slice(-200),
      { t: timeStamp / 1000, ax: force.x, ay: force.y, az: force.z, gx, gy, gz },
    ];
    isHeard = true;
  };
  addEventListener("devicemotion", onMotion, { signal: stopped });
  every(MOTION_MS, stopped, async () => waiting.length && send(JSON.stringify(waiting.splice(0))));
  const silent = new Promise((_, reject) =>
    setTimeout(() => isHeard || reject(new DOMException("", "NotFoundError")), 3000),
  );
  await Promise.race([silent, until(stopped)]);
}
