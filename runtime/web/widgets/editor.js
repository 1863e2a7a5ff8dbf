// The input for one value: a checkbox, a choice, or text that may carry a unit.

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
    this.input = makeInput(place.scalar);
    /** Whether the input holds something typed that has not been written. */
    this.dirty = false;
    /** Writes on their way. Frames that come before their answers still hold the old value. */
    this.pending = 0;
    this.text = "";
    session.names.need(place.scalar);
    this.input.addEventListener("input", () => {
      this.dirty = true;
    });
    this.input.addEventListener("change", () => this.submit(() => this.typed()));
    this.input.addEventListener("keydown", (event) => {
      if (/** @type {KeyboardEvent} */ (event).key === "Escape") this.revert();
    });
  }

  /** @param {ArrayLike<number>} words */
  show(words) {
    this.text = formatValue(this.place, words, this.session.names, true);
    if (!this.dirty && this.pending === 0) this.display();
  }

  /** @param {() => Word[]} words */
  async submit(words) {
    this.pending++;
    try {
      const written = words();
      this.dirty = false;
      await this.write(written);
      this.complain("");
    } catch (error) {
      this.complain(`${this.place.name}: ${messageOf(error)}`);
    } finally {
      this.pending--;
    }
  }

  revert() {
    this.dirty = false;
    this.complain("");
    this.display();
  }

  typed() {
    const { input } = this;
    const text = input instanceof HTMLInputElement && input.type === "checkbox" ? String(input.checked) : input.value;
    return parseValue(this.place, text, this.session);
  }

  display() {
    const { input, text } = this;
    if (input instanceof HTMLInputElement && input.type === "checkbox") input.checked = text === "true";
    else if (input.value !== text) input.value = text;
  }

  /** @param {string} message */
  complain(message) {
    setText(this.complaint, message);
    this.input.setAttribute("aria-invalid", String(message !== ""));
  }
}

/** @param {Scalar} scalar */
function makeInput(scalar) {
  if (scalar.kind === "bool") return make("input", { type: "checkbox" });
  if (scalar.kind === "enum") return make("select", {}, ...scalar.members.map((name) => make("option", {}, name)));
  return make("input", { type: "text", class: scalar.kind, autocomplete: "off", spellcheck: "false" });
}

export function makeComplaint() {
  return make("p", { class: "complaint", role: "alert" });
}
