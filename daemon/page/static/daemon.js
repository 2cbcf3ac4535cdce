// Talks to the daemon.

import { $, say } from "./dom.js";

const token = new URLSearchParams(location.search).get("token");
const AWAY = "The daemon is not answering. This page will carry on as soon as it does.";

class Refusal extends Error {}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function request(path, query = {}, options = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  let response, content;
  try {
    response = await fetch(`/api/${path}?${new URLSearchParams(given)}`, {
      signal: AbortSignal.timeout(options.method ? 20_000 : 8000),
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      ...options,
    });
    content = await response.blob();
  } catch {
    showAway(AWAY);
    throw new Refusal("the daemon is not answering");
  }
  showAway(response.status === 401 ? await content.text() : "");
  if (!response.ok) throw new Refusal(await content.text());
  return content;
}

export const get = async (...given) => JSON.parse(await (await request(...given)).text());

export const post = (path, space, body = {}) =>
  get(path, { space }, { method: "POST", body: JSON.stringify(body) });

// Repeats a task while the page is in view, never two at once. Returns a function that runs it sooner.
export function poll(everyMs, task) {
  let wake, isWanted;
  const sooner = () => {
    isWanted = true;
    wake?.();
  };
  document.addEventListener("visibilitychange", sooner);
  addEventListener("hashchange", sooner);
  (async () => {
    await sleep(0); // until every module has loaded
    while (true) {
      isWanted = false;
      const rest = sleep(everyMs);
      if (!document.hidden) await task().catch((error) => error instanceof Refusal || reportError(error));
      if (!isWanted) await Promise.race([rest, new Promise((resolve) => (wake = resolve))]);
    }
  })();
  return sooner;
}

function showAway(text) {
  say($("#away"), text);
  $("#away").hidden = !text;
  document.body.classList.toggle("is-away", Boolean(text));
}
