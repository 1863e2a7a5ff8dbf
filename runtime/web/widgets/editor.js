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
    /** Whether the input is being edited, and so does not follow the frames. */
    this.editing = false;
    /** Writes on their way. Frames that come before their answers still hold the old value. */
    this.pending = 0;
    /** @type {ArrayLike<number>} */
    this.words = [];
    session.names.need(place.scalar);
    this.input.addEventListener("input", () => {
      this.editing = true;
    });
    this.input.addEventListener("focus", () => {
      if (this.editing || this.input.type !== "text") return;
      this.display();
      this.editing = true;
    });
    this.input.addEventListener("blur", () => {
      if (this.input.ariaInvalid !== "true" && this.pending === 0) this.revert();
    });
    this.input.addEventListener("change", () => this.submit(() => this.typed()));
    this.input.addEventListener("keydown", (event) => {
      if (/** @type {KeyboardEvent} */ (event).key === "Escape") this.revert();
    });
  }

  /** @param {ArrayLike<number>} words */
  show(words) {
    this.words = words;
    if (!this.editing && this.pending === 0) this.display();
  }

  /** @param {() => Word[]} words */
  async submit(words) {
    this.pending++;
    try {
      const written = words();
      this.editing = false;
      await this.write(written);
      this.complain("");
    } catch (error) {
      this.complain(`${this.place.name}: ${messageOf(error)}`);
    } finally {
      this.pending--;
    }
  }

  revert() {
    this.editing = false;
    if (this.input.ariaInvalid === "true") this.complain("");
    this.display();
  }

  typed() {
    const { input } = this;
    const text = input instanceof HTMLInputElement && input.type === "checkbox" ? String(input.checked) : input.value;
    return parseValue(this.place, text, this.session);
  }

  /** A float has all its digits while it can be edited, so that no edit rounds the rest of a vector. */
  display() {
    const { input } = this;
    const text = formatValue(this.place, this.words, this.session.names, document.activeElement === input);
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
