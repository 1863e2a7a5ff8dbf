// Pause, step, restart and pace, with the step count and the measured rate.

import { button, make, setText } from "../dom.js";
import { formatCount, formatNumber } from "../values/format.js";

/** @import { Session } from "../session.js" */

const PACES = [1, 2, 5, 10, 20, 60, 200, 1000, 10000];
const MEASURED_SECONDS = 2;

/**
 * @param {Session} session
 * @returns {Widget}
 */
export function toolbar(session) {
  let paused = false;
  const pause = button("Pause", () => {
    // No frame comes while a step goes on and on.
    paused = !paused;
    setText(pause, paused ? "Run" : "Pause");
    setText(rate, paused ? "pausing" : "running");
    session.send({ type: "pause", paused });
  });
  const step = button("Step", () => session.send({ type: "step" }));
  const restart = button("Restart", () => session.send({ type: "restart" }));
  Object.assign(pause, { className: "primary", id: "pause" });

  const paces = [...new Set([...PACES, session.description.pace])].sort((first, second) => first - second);
  const options = paces.map((pace) => make("option", { value: String(pace) }, `${formatNumber(pace)} a second`));
  const pace = make(
    "select",
    { "aria-label": "Pace" },
    ...options,
    make("option", { value: "" }, "as fast as possible"),
  );
  pace.addEventListener("change", () => session.send({ type: "pace", pace: pace.value ? Number(pace.value) : null }));
  let shownPace = "unknown";

  const steps = make("span", { class: "steps" });
  const rate = make("span", { class: "rate" });
  const measure = rateMeter();
  const progress = make("p", { class: "progress" }, steps, rate);
  return {
    element: make("div", { class: "toolbar" }, pause, step, restart, pace, progress),
    show(frame) {
      paused = frame.paused;
      setText(pause, paused ? "Run" : "Pause");
      pause.disabled = step.disabled = frame.stopped !== null;
      if (shownPace !== String(frame.pace ?? "")) pace.value = shownPace = String(frame.pace ?? "");
      setText(steps, `step ${formatCount(frame.steps)}`);
      const measured = measure(frame);
      setText(rate, frame.stopped ? "stopped" : paused ? "paused" : measured);
    },
  };
}

/** Measures steps a second over the latest frames of an unbroken run. */
function rateMeter() {
  /** @type {{steps: number, seconds: number}[]} */
  let marks = [];
  let spell = "";
  return (/** @type {Frame} */ { run, paused, pace, steps, seconds }) => {
    if (spell !== `${run} ${paused} ${pace}`) [spell, marks] = [`${run} ${paused} ${pace}`, []];
    if (steps !== marks.at(-1)?.steps) marks.push({ steps, seconds });
    while (marks.length > 2 && seconds - marks[1].seconds > MEASURED_SECONDS) marks.shift();
    const rate = (steps - marks[0].steps) / (seconds - marks[0].seconds);
    return Number.isFinite(rate) ? `${formatCount(Number(rate.toPrecision(rate < 100 ? 2 : 3)))} steps/s` : "running";
  };
}
