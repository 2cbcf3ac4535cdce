// Chooses between one space and all of them, and hands each part of the page what it shows.

import { showConnections } from "./connect.js";
import { get, poll } from "./daemon.js";
import { $, el, redraw } from "./dom.js";
import { showDetails } from "./health.js";
import { showNow } from "./now.js";
import { showOverview } from "./overview.js";
import { forgetPreviews, showDevices, showPreviews } from "./previews.js";
import { showRegions } from "./regions.js";
import { showTeaching } from "./teach.js";
import { Timeline } from "./timeline.js";
import { showTuning } from "./tune.js";
import { linkTo, shown } from "./shown.js";
import { showVisits } from "./visits.js";

const NOTHING = { devices: [], health: {}, troubles: [], cues: [] };

let timeline,
  seen,
  overviewAfter = 0;

function choose(names) {
  const asked = new URLSearchParams(location.hash.slice(1));
  // With none announced, the default space is the one to connect a first sensor to.
  const only = names.length > 1 || asked.has("all") ? undefined : (names[0] ?? "main");
  const space = asked.get("space") ?? only;
  if (!location.hash && names.length === 1) history.replaceState(null, "", linkTo(space));
  if (space !== shown.space || !timeline) {
    Object.assign(shown, { space, reading: undefined, details: undefined });
    [timeline, seen, overviewAfter] = [new Timeline(), 0, 0];
    forgetPreviews();
    for (const node of document.querySelectorAll("#space .note:not(#sensors *)")) node.textContent = "";
    $("#space").hidden = space === undefined;
    $("#overview").hidden = space !== undefined;
    shown.refresh();
  }
  const isKnown = names.includes(space);
  for (const id of ["now", "tune", "teach"]) $(`#${id}`).hidden = !isKnown;
  if (!isKnown) for (const show of [showDetails, showDevices]) show(NOTHING);
  if (!isKnown && space !== undefined) [document.title, names] = ["DeepFusionNet", [...names, space]];
  redraw($("#spaces"), [names, space], () => [
    el("a", { href: "#all", ariaCurrent: space === undefined ? "page" : null }, "All spaces"),
    ...names.map((name) =>
      el("a", { href: linkTo(name), ariaCurrent: name === space ? "page" : null }, name),
    ),
  ]);
}

poll(1000, async () => {
  const isAll = timeline && shown.space === undefined;
  const answer = await get("spaces", { after: isAll ? overviewAfter : 1e15 });
  choose(answer.spaces.map(({ name }) => name));
  if (isAll) overviewAfter = showOverview(answer) ? 0 : answer.now - 1;
});

// An answer for a space that has been left meanwhile is dropped.
const follow = (everyMs, path, query, show) =>
  poll(everyMs, async () => {
    const { space } = shown;
    if (space === undefined) return;
    const answer = await get(path, { space, ...query() });
    if (space === shown.space) await show(answer);
  });

const sooner = [
  follow(
    100,
    "live",
    () => ({ after: timeline.after, seen }),
    (live) => {
      shown.reading = live.reading;
      seen = timeline.add(live.run, live.now, live.timeline) ? 0 : live.seen;
      showNow(live.reading);
      timeline.draw($("#timeline"), live.now, Object.keys(live.reading.probabilities));
      showPreviews(live.previews, live.reading);
    },
  ),
  follow(
    1000,
    "details",
    () => ({}),
    (details) => {
      shown.details = details;
      for (const show of [showDetails, showDevices, showRegions, showTuning]) show(details);
    },
  ),
  follow(1000, "teaching", () => ({}), showTeaching),
  follow(5000, "connections", () => ({}), showConnections),
  poll(5000, async () => timeline && showVisits(await get("visits", { space: shown.space }))),
];
shown.refresh = () => sooner.forEach((run) => run());
