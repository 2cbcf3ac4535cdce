// Builds the page from nodes and never from markup, so a name is always text.

export const $ = (selector) => document.querySelector(selector);

export function el(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  const { style = {}, ...own } = properties;
  Object.assign(node, own);
  Object.assign(node.style, style);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

// Only on change, or a screen reader would say it again and a selection would be lost.
export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const drawn = new WeakMap();

// Builds a node's children again if their data has changed. A control keeps the focus by its name.
export function redraw(node, data, build) {
  const key = JSON.stringify(data);
  if (drawn.get(node) === key) return;
  drawn.set(node, key);
  const focused = node.contains(document.activeElement) && document.activeElement.name;
  node.replaceChildren(...build(data).filter(Boolean));
  if (focused) [...node.querySelectorAll("[name]")].find((one) => one.name === focused)?.focus();
}

export const sentence = (text) =>
  text.charAt(0).toUpperCase() + text.slice(1) + (/[.…]$/.test(text) ? "" : ".");

export function note(node, text, isError = false) {
  node.classList.toggle("is-error", isError);
  say(node, text);
}

// Runs what the user asked for, and shows why if it fails.
export async function attempt(node, action) {
  note(node, "");
  try {
    await action();
  } catch (error) {
    note(node, sentence(error.message), true);
  }
}

export const fact = (term, ...values) => el("div", {}, el("dt", {}, term), el("dd", {}, ...values));

export const percent = (share) => `${Math.round(100 * share)}%`;

export function duration(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

// A cleared canvas at the screen's own resolution, to draw on in CSS pixels.
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return { pen, width, height };
}
