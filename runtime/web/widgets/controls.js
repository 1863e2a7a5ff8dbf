// Controls that write a global: a typed entry or toggle, a slider, and a button.

import { button, make } from "../dom.js";
import { declared, formatMeasure } from "../values/format.js";
import { fromUnit, symbolOf, unitOf } from "../values/units.js";
import { fromNumber, setting, wordsOf } from "../values/words.js";
import { Editor, makeComplaint } from "./editor.js";

/** @import { Session } from "../session.js" */

/** A slider over floats moves by a round amount, about this many times from end to end, and reaches both ends. */
const LEAST_NOTCHES = 50;
const KEY_NOTCHES = new Map([
  ["ArrowLeft", -1],
  ["ArrowDown", -1],
  ["ArrowRight", 1],
  ["ArrowUp", 1],
]);

/**
 * @param {Session} session
 * @param {{label: string, quantity: Place}} description
 */
export function entry(session, { label, quantity }) {
  const complaint = makeComplaint();
  const editor = new Editor(session, quantity, (words) => session.write(quantity.offset, words), complaint);
  editor.input.setAttribute("aria-label", label);
  const unit = make("span", { class: "unit" }, symbolOf(unitOf(quantity.scalar)));
  const line = make("label", {}, make("span", { class: "label" }, label), editor.input, unit);
  return {
    editor,
    element: make(
      "div",
      {
        class:
          quantity.shape.length || ["text", "double"].includes(quantity.scalar.kind)
            ? "control wide long"
            : "control wide",
      },
      line,
      complaint,
    ),
    show: (/** @type {Frame} */ frame) => editor.show(wordsOf(quantity, frame)),
  };
}

/**
 * @param {Session} session
 * @param {SliderDescription} description
 * @returns {Widget}
 */
export function slider(session, description) {
  const { label, quantity, low, high } = description;
  const { editor, element, show } = entry(session, description);
  const { scalar } = quantity;
  const range = make("input", { type: "range", step: "any", "aria-label": label });
  element.firstElementChild?.after(range);
  let [least, most, notch] = [0, 0, 1];
  const moveTo = (/** @type {number} */ notches) => {
    const number = Math.max(least, Math.min(Number((notches * notch).toPrecision(15)), most));
    range.value = String(number);
    editor.submit(() => fromNumber(scalar, fromUnit(unitOf(scalar), number)));
  };
  range.addEventListener("input", () => {
    const number = Number(range.value);
    // The browser keeps only 15 digits of an end.
    const nearness = (most - least) * 1e-9;
    moveTo(number <= least + nearness ? -Infinity : number >= most - nearness ? Infinity : Math.round(number / notch));
  });
  range.addEventListener("keydown", (event) => {
    const way = KEY_NOTCHES.get(event.key);
    if (!way) return;
    event.preventDefault();
    moveTo(way * (Math.floor((way * Number(range.value)) / notch + 1e-6) + 1));
  });
  return {
    element,
    show(frame) {
      show(frame);
      const [first, last, now] = [low, high, quantity].map((place) => setting(place, frame) ?? 0);
      [least, most] = [Math.min(first, last), Math.max(first, last)].map((end) => declared(scalar, end));
      range.disabled = !Number.isFinite(most - least);
      if ("unit" in scalar) notch = 10 ** Math.floor(Math.log10((most - least) / LEAST_NOTCHES)) || 1;
      Object.assign(range, { min: least, max: most });
      range.setAttribute("aria-valuetext", formatMeasure(scalar, now));
      if (editor.pending === 0) range.value = String(declared(scalar, now));
    },
  };
}

/**
 * @param {Session} session
 * @param {PlainDescription} description
 * @returns {Widget}
 */
export function pushButton(session, { label, quantity }) {
  const press = button(label, () => session.tap(quantity.offset));
  return { element: press, show() {} };
}
