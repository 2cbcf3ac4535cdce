// The daily summary of the visit log.

import { request } from "./daemon.js";
import { $, attempt, duration, el, redraw } from "./dom.js";
import { shown } from "./shown.js";

export function showVisits({ on, days }) {
  const isAll = shown.space === undefined;
  const row = (tag, ...cells) =>
    el("tr", {}, ...cells.filter((_, n) => isAll || n !== 1).map((cell) => el(tag, {}, cell)));
  const day = (own) =>
    row(
      "td",
      own.date,
      own.space,
      own.visits,
      ...[own.occupied_s, own.engaged_s, own.active_s].map(duration),
      own.busiest_hours,
      hours(own.by_hour_s),
    );
  const headings = row(
    "th",
    "Day",
    "Space",
    "Visits",
    "Occupied",
    "Engaged",
    "Active",
    "Busiest hours",
    "Through the day",
  );
  const none = on
    ? "None yet. A visit lasts from leaving Idle until it comes back."
    : "The visit log is switched off.";
  redraw($("#days"), [on, days, isAll], () => [
    days.length ? el("table", {}, headings, ...days.map(day)) : el("p", { className: "quiet" }, none),
  ]);
}

function hours(seconds) {
  const bar = (own, hour) =>
    el("div", {
      title: `${hour}:00, ${duration(own)}`,
      style: { height: `${(100 * own) / Math.max(...seconds, 1)}%` },
    });
  return el("div", { className: "hours" }, ...seconds.map(bar));
}

for (const table of ["days", "visits"]) {
  $(`#${table}-csv`).onclick = () =>
    attempt($("#visits-note"), async () => {
      const href = URL.createObjectURL(await request(`${table}.csv`, { space: shown.space }));
      el("a", { href, download: `${table}.csv` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    });
}
