// Keys that steer a program. Each is a button too, which a finger or the mouse can hold.

import { make } from "../dom.js";

/** @import { Session } from "../session.js" */

/** The program's names for the keys that browsers call otherwise, and the signs on their buttons. */
const NAMES = new Map([
  ["arrowleft", "left"],
  ["arrowright", "right"],
  ["arrowup", "up"],
  ["arrowdown", "down"],
  [" ", "space"],
]);
const SIGNS = new Map([
  ["left", "←"],
  ["right", "→"],
  ["up", "↑"],
  ["down", "↓"],
]);

/**
 * @param {Session} session
 * @param {KeyDescription} description
 * @returns {Widget}
 */
export function key(session, { label, quantity, key }) {
  const element = make("button", { type: "button", class: "held" }, make("kbd", {}, SIGNS.get(key) ?? key), " ", label);
  /** @type {Set<string>} The keys of the keyboard, and the fingers, that hold it. */
  const holders = new Set();
  const hold = (/** @type {string} */ holder, /** @type {boolean} */ down) => {
    if (holders.has(holder) === down) return;
    if (down) holders.add(holder);
    else holders.delete(holder);
    element.classList.toggle("primary", holders.size > 0);
    session.hold(quantity.offset, element, holders.size > 0);
  };

  // These come before the page's own uses of a key, such as scrolling or moving a view.
  const options = { capture: true, signal: session.ended.signal };
  const press = (/** @type {KeyboardEvent} */ event) => {
    if (!namesOf(event).includes(key) || isForThePage(event)) return;
    event.preventDefault();
    event.stopPropagation();
    hold(event.code, true);
  };
  const lift = (/** @type {KeyboardEvent} */ event) => {
    if (holders.has(event.code)) event.preventDefault();
    // macOS reports no key going up while Command is down.
    for (const holder of event.key === "Meta" ? holders : [event.code]) hold(holder, false);
  };
  const liftAll = (/** @type {Event} */ { target }) => {
    if (target === window) for (const holder of holders) hold(holder, false);
  };
  addEventListener("keydown", press, options);
  addEventListener("keyup", lift, options);
  addEventListener("blur", liftAll, options);

  element.addEventListener("pointerdown", ({ pointerId }) => {
    element.setPointerCapture(pointerId);
    hold(String(pointerId), true);
  });
  element.addEventListener("lostpointercapture", ({ pointerId }) => hold(String(pointerId), false));
  element.addEventListener("contextmenu", (event) => event.preventDefault());
  element.addEventListener("click", ({ detail }) => detail === 0 && session.tap(quantity.offset));
  return { element, show() {} };
}

/**
 * A letter of another alphabet, or a sign over a digit, is also taken for the key in its place on a US keyboard; so
 * this gives both names.
 * @param {KeyboardEvent} event
 */
function namesOf({ key = "", code = "" }) {
  const name = key.toLowerCase();
  const inPlace = /^[a-z]$/.test(name) ? name : code.match(/^(?:Key|Digit)(.)$/)?.[1].toLowerCase();
  return [NAMES.get(name) ?? name, inPlace];
}

/** @param {KeyboardEvent} event */
function isForThePage({ target, key, ctrlKey, metaKey, altKey }) {
  const own = `input:is([type="text"], [type="number"])${key === "Enter" ? ", button, summary" : ""}`;
  return ctrlKey || metaKey || altKey || (target instanceof Element && target.matches(own));
}
