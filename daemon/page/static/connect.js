// Lets phones join, and says where the artwork finds its readings.

import { post } from "./daemon.js";
import { $, attempt, el, fact, redraw } from "./dom.js";
import { offerSensors } from "./sensors.js";
import { shown } from "./shown.js";

const code = (text) => el("code", {}, text);
const sensors = offerSensors($("#sensors"), () => shown.space);
let feedToken;

$("#first-camera").onclick = async () => {
  if (!(await sensors.startHere("camera"))) $("#sensors").scrollIntoView({ block: "center" });
};

export function showConnections({ broker, osc, osc_root: oscRoot, ...sharing }) {
  const { space } = shown;
  redraw($("#phones"), sharing, phones);
  const query = new URLSearchParams({ space, ...(feedToken && { token: feedToken }) });
  const getToken = () =>
    attempt($("#outputs-note"), async () => {
      feedToken = (await post("feed-token", undefined, { renew: Boolean(feedToken) })).token;
      shown.refresh();
    });
  redraw($("#outputs"), [broker, osc, String(query)], () => [
    osc.length
      ? fact(
          "OSC, for Max, Pure Data and TouchDesigner",
          code(`${oscRoot}/state`),
          ` to ${osc.join(" and ")}`,
        )
      : fact(
          "OSC, for Max, Pure Data and TouchDesigner",
          "Start the daemon with ",
          code("--osc 127.0.0.1:9000"),
        ),
    fact("MQTT, for Node-RED and Python", code(`fusionnet/${space}/state`), ` on ${broker}`),
    fact(
      "WebSocket, for p5.js and other sketches",
      code(`${location.origin.replace("http", "ws")}/feed?${query}`),
      el(
        "div",
        { className: "row" },
        el(
          "button",
          { name: "token", onclick: getToken },
          feedToken
            ? "End this token, and make another"
            : "Add a token, for a sketch in a file or on another site",
        ),
      ),
    ),
  ]);
}

function phones({ shared, can_stop: canStop, fingerprint, links }) {
  const toggle = (on, text) => {
    const onclick = () =>
      attempt($("#phones-note"), () => post("share", undefined, { on })).then(shown.refresh);
    return el("div", { className: "row" }, el("button", { name: "share", onclick }, text));
  };
  const quiet = (text) => el("p", { className: "quiet" }, text);
  const codes = (role) =>
    links[role].map(({ url, qr }) =>
      el(
        "a",
        { href: url, className: role },
        el("img", { className: "qr", src: qr, alt: `QR code of the ${role}'s link` }),
        new URL(url).host,
      ),
    );
  if (!shared)
    return [
      quiet("This opens a port to your network, for those who have its link."),
      toggle(true, "Let phones join"),
    ];
  return [
    quiet(
      links.sensor.length
        ? "Scan this on the same Wi-Fi. It lets a phone send, and see only the state."
        : "This computer is on no network.",
    ),
    ...codes("sensor"),
    quiet(
      "The browser will warn of a certificate that this computer made itself. Choose Advanced or Show Details, and go on.",
    ),
    el(
      "details",
      {},
      el("summary", {}, "The whole page on your own phone"),
      quiet("Whoever has this link can see the cameras and change settings."),
      ...codes("operator"),
    ),
    el("details", {}, el("summary", {}, "The certificate's SHA-256"), el("p", {}, code(fingerprint))),
    canStop && toggle(false, "Stop, and end these links"),
  ];
}
