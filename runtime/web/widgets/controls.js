// Controls that write a global: a typed entry or toggle, a slider, and a button.

import { button, make } from "../dom.js";
import { formatMeasure } from "../values/format.js";
import { fromUnit, inUnit, symbolOf, unitOf } from "../values/units.js";
import { fromFloat, setting, wordsOf } from "../values/words.js";
import { Editor, makeComplaint } from "./editor.js";

/** @import { Session } from "../session.js" */

/** A slider over floats moves by a round amount, about this many times from end to end. */
const LEAST_NOTCHES = 50;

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
      { class: quantity.shape.length || quantity.scalar.kind === "text" ? "control wide long" : "control wide" },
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
  const unit = unitOf(quantity.scalar);
  const isFloat = quantity.scalar.kind === "float";
  const range = make("input", { type: "range", "aria-label": label });
  element.firstElementChild?.after(range);
  range.addEventListener("input", () => {
    const number = Number(range.value);
    editor.submit(() => [isFloat ? fromFloat(fromUnit(unit, number)) : number >>> 0]);
  });
  return {
    element,
    show(frame) {
      show(frame);
      const [least, most, now] = [low, high, quantity].map((place) => {
        const number = inUnit(unit, setting(place, frame) ?? 0);
        return isFloat ? Number(number.toPrecision(6)) : number;
      });
      const notch = isFloat ? 10 ** Math.floor(Math.log10(Math.abs(most - least) / LEAST_NOTCHES)) : 1;
      Object.assign(range, { min: Math.min(least, most), max: Math.max(least, most), step: notch || "any" });
      range.setAttribute("aria-valuetext", formatMeasure(quantity.scalar, fromUnit(unit, now)));
      if (editor.pending === 0) range.value = String(now);
    },
  };
}

/**
 * @param {Session} session
 * @param {PlainDescription} description
 * @returns {Widget}
 */
export function pushButton(session, { label, quantity }) {
  const press = button(label, () => session.write(quantity.offset, [1], true));
  return { element: press, show() {} };
}
