// The last two minutes, with a row for each state.

import { surface } from "./dom.js";
import { colourOf } from "./states.js";

const SPAN_S = 120;
const LONGEST_STEP_S = 2;

export class Timeline {
  points = []; // when, the state, motion and loudness
  #run;

  get after() {
    return this.points.at(-1)?.[0] ?? 0;
  }

  // Returns whether the daemon has started again, on a clock that may have too.
  add(run, now, points) {
    const isNew = this.#run !== undefined && run !== this.#run;
    this.#run = run;
    const after = this.after;
    const all = isNew ? [] : [...this.points, ...points.filter(([t]) => t > after)];
    this.points = all.filter(([t]) => t > now - SPAN_S - LONGEST_STEP_S);
    return isNew;
  }

  draw(canvas, now, known, isSmall = false) {
    const states = [...new Set([...known, ...this.points.map(([, state]) => state).filter(Boolean)])];
    const [row, levels, foot] = isSmall ? [16, 0, 0] : [19, 2, 16];
    canvas.style.height = `${row * (states.length + levels) + foot}px`;
    const { pen, width, height } = surface(canvas);
    const left = 82;
    const x = (t) => Math.max(left, width - ((now - t) / SPAN_S) * (width - left));
    [...states, ...["Motion", "Loudness"].slice(0, levels)].forEach((name, n) => {
      pen.fillStyle = "#9ba7b6";
      pen.fillText(name.length > 12 ? `${name.slice(0, 11)}…` : name, 0, (n + 0.5) * row, left - 6);
      pen.fillStyle = "#0b0e12";
      pen.fillRect(left, n * row + 2, width, row - 4);
    });
    this.points.forEach(([t, state, ...own], n) => {
      const to = Math.min(this.points[n + 1]?.[0] ?? now, t + LONGEST_STEP_S);
      const [from, wide] = [Math.floor(x(t)), Math.ceil(x(to)) - Math.floor(x(t))];
      pen.fillStyle = colourOf(state, known);
      if (state) pen.fillRect(from, states.indexOf(state) * row + 2, wide, row - 4);
      pen.fillStyle = "#7f8da0";
      own.slice(0, levels).forEach((level, m) => {
        pen.fillRect(from, (states.length + m + 1) * row - 2, wide, -level * (row - 4));
      });
    });
    pen.fillStyle = "#9ba7b6";
    for (const [ago, text, align] of foot
      ? [
          [120, "2 min ago", "left"],
          [60, "1 min", "center"],
          [0, "now", "right"],
        ]
      : []) {
      pen.textAlign = align;
      pen.fillText(text, x(now - ago), height - 6);
    }
  }
}
