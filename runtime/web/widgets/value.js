// A value with its unit, or a bool as a lamp.

import { make, setText } from "../dom.js";
import { formatValue } from "../values/format.js";
import { symbolOf, unitOf } from "../values/units.js";
import { wordsOf } from "../values/words.js";

/** @import { Session } from "../session.js" */

/**
 * @param {Session} session
 * @param {PlainDescription} description
 * @returns {Widget}
 */
export function value(session, { label, quantity }) {
  const caption = make("span", { class: "label" }, label);
  if (quantity.scalar.kind === "bool" && quantity.shape.length === 0) return lamp(caption, quantity);
  session.names.need(quantity.scalar);
  const number = make("span", { class: "number" });
  const unit = make("span", { class: "unit" }, symbolOf(unitOf(quantity.scalar)));
  const shape = quantity.shape.length || quantity.scalar.kind === "double" ? "value wide" : "value";
  return {
    element: make("div", { class: shape }, caption, make("span", { class: "reading" }, number, " ", unit)),
    show(frame) {
      setText(number, formatValue(quantity, wordsOf(quantity, frame), session.names).replaceAll("; ", "\n"));
    },
  };
}

/**
 * A check that is false is an alarm; any other bool is only off.
 * @param {HTMLElement} caption
 * @param {Place} quantity
 * @returns {Widget}
 */
function lamp(caption, quantity) {
  const light = make("span", { class: "light" });
  const isCheck = quantity.name.startsWith("checks.");
  return {
    element: make("div", { class: "lamp wide" }, caption, light),
    show(frame) {
      const on = wordsOf(quantity, frame)[0] !== 0;
      light.dataset.state = on ? "holding" : isCheck ? "failed" : "off";
      setText(light, isCheck ? (on ? "✓ holds" : "✕ fails") : on ? "● true" : "○ false");
    },
  };
}
