// The input for one value: a checkbox, a choice, or text that may carry a unit.
//
// It follows the frames, except while it holds something typed or a caret, which a new value would take away.

import { make, messageOf, setText } from "../dom.js";
import { formatValue } from "../values/format.js";
import { parseValue } from "../values/parse.js";

/** @import { Session } from "../session.js" */

export class Editor {
  /**
   * @param {Session} session
   * @param {Place} place
   * @param {(words: Word[]) => Promise<void>} write
   * @param {HTMLElement} complaint Where to say why a value was refused.
   */
  constructor(session, place, write, complaint) {
    this.session = session;
    this.place = place;
    this.write = write;
    this.complaint = complaint;
    const input = makeInput(place);
    this.input = input;
    /** The input, if it takes text. */
    this.field = input instanceof HTMLInputElement && input.type === "text" ? input : null;
    /** Writes on their way. Frames that come before their answers still hold the old value. */
    this.pending = 0;
    /** @type {ArrayLike<number>} */
    this.words = [];
    this.run = 0;
    this.longest = 0;
    session.names.need(place.scalar);
    if (this.field) this.listen(this.field);
    else input.addEventListener("change", () => this.submit(() => this.entered()));
  }

  /** @param {HTMLInputElement} field */
  listen(field) {
    const commit = () => this.isTyped && this.submit(() => this.entered());
    field.addEventListener("input", () => field.toggleAttribute("data-typed", true));
    // A field stays the active element when its whole window loses the focus.
    field.addEventListener("blur", () => document.activeElement !== field && commit());
    field.addEventListener("keydown", ({ key, isComposing }) => {
      if (isComposing || (key !== "Enter" && key !== "Escape")) return;
      if (key === "Enter") commit();
      else this.revert();
      if (!this.isTyped) field.select();
    });
  }

  /** Whether it holds text that has not been written. */
  get isTyped() {
    return "typed" in this.input.dataset;
  }

  /** @param {ArrayLike<number>} words */
  show(words) {
    const { field } = this;
    const { run } = this.session.names;
    const isRestarted = this.run !== 0 && this.run !== run;
    [this.words, this.run] = [words, run];
    const hasCaret = field && document.activeElement === field && !isAllSelected(field);
    if (isRestarted && this.input.ariaInvalid === "true") this.revert();
    else if (!this.isTyped && !hasCaret && this.pending === 0) this.display();
  }

  /** @param {() => Word[]} words */
  async submit(words) {
    this.pending++;
    try {
      const written = words();
      this.input.removeAttribute("data-typed");
      await this.write(written);
      this.complain("");
    } catch (error) {
      this.complain(`${this.place.name}: ${messageOf(error)}`);
    } finally {
      this.pending--;
    }
  }

  revert() {
    this.input.removeAttribute("data-typed");
    if (this.input.ariaInvalid === "true") this.complain("");
    this.display();
  }

  entered() {
    const { input } = this;
    const text = input instanceof HTMLInputElement && input.type === "checkbox" ? String(input.checked) : input.value;
    return parseValue(this.place, text, this.session);
  }

  display() {
    const { input, field } = this;
    const text = formatValue(this.place, this.words, this.session.names);
    if (input instanceof HTMLInputElement && input.type === "checkbox") input.checked = text === "true";
    else if (input.value !== text) {
      input.value = text;
      // A number that is cut short would lose its exponent.
      this.longest = Math.max(
        this.longest,
        this.place.shape.length || this.place.scalar.kind === "text" ? 0 : text.length,
      );
      field?.style.setProperty("--letters", String(this.longest));
      // What is typed next then takes the value's place.
      if (document.activeElement === field) field?.select();
    }
  }

  /** @param {string} message */
  complain(message) {
    setText(this.complaint, message);
    this.input.setAttribute("aria-invalid", String(message !== ""));
  }
}

/** @param {HTMLInputElement} field */
function isAllSelected({ selectionStart, selectionEnd, value }) {
  return selectionStart === 0 && selectionEnd === value.length;
}

/** @param {Place} place */
function makeInput({ scalar, shape }) {
  if (shape.length === 0 && scalar.kind === "bool") return make("input", { type: "checkbox" });
  if (shape.length === 0 && scalar.kind === "enum") {
    return make("select", {}, ...scalar.members.map((name) => make("option", {}, name)));
  }
  return make("input", { type: "text", class: scalar.kind, autocomplete: "off", spellcheck: "false" });
}

export function makeComplaint() {
  return make("p", { class: "complaint", role: "alert" });
}
