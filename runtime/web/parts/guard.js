// Keeps one widget's error to itself: it is shown in the widget's place, and the rest of the page goes on.

import { make, messageOf, setText } from "../dom.js";

/** @implements {Widget} */
export class Guard {
  /**
   * @param {string} label
   * @param {() => Widget} build
   */
  constructor(label, build) {
    this.label = label;
    this.complaint = make("p", { class: "notice", role: "alert" });
    /** The reads that the source refused, as JSON. They are not asked for again in that run. */
    this.refused = "";
    this.run = 0;
    /** Whether the next frame holds nothing for this widget. */
    this.isLeftOut = false;
    /** @type {Widget | null} */
    this.widget = null;
    try {
      this.widget = build();
      this.element = this.widget.element;
    } catch (error) {
      this.element = make("figure");
      this.complain(error);
    }
  }

  reads() {
    try {
      const reads = this.widget?.reads?.() ?? [];
      this.isLeftOut = this.refused !== "" && JSON.stringify(reads) === this.refused;
      return this.isLeftOut ? [] : reads;
    } catch (error) {
      this.isLeftOut = true;
      this.complain(error);
      return [];
    }
  }

  /**
   * @param {Read[]} reads
   * @param {unknown} error
   */
  refuse(reads, error) {
    this.refused = JSON.stringify(reads);
    this.complain(error);
  }

  /** @type {Widget["show"]} */
  show(frame, results, reads) {
    if (frame.run !== this.run) [this.run, this.refused] = [frame.run, ""];
    if (!this.widget || this.isLeftOut) return;
    try {
      this.widget.show(frame, results, reads);
      this.complaint.remove();
    } catch (error) {
      this.complain(error);
    }
  }

  /** @param {unknown} error */
  complain(error) {
    setText(this.complaint, `“${this.label}” cannot be shown: ${messageOf(error)}`);
    if (!this.complaint.parentNode) this.element.append(this.complaint);
  }
}
