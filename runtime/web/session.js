// One edition of a program on the page: asks its source for frames, and keeps what widgets share.

import { History } from "./values/history.js";
import { Names } from "./values/names.js";

/** How often a paused page looks for changes that were made elsewhere. */
const IDLE_MILLISECONDS = 200;

export class Session {
  /**
   * @param {Source} source
   * @param {Description} description
   */
  constructor(source, description) {
    this.source = source;
    this.description = description;
    this.history = new History(description.recorded, description.remembered);
    this.names = new Names(description.tables);
    this.idleUntil = 0;
    /** @type {{command: Command} | null} The last command, until its turn comes. */
    this.waiting = null;
    this.sent = Promise.resolve();
  }

  /**
   * Commands go one at a time. A write that is still waiting gives way to the next one to the same place, so that a
   * drag never runs ahead of a slow simulation.
   * @param {Command} command
   */
  send(command) {
    if (this.waiting && isSameWrite(this.waiting.command, command)) {
      this.waiting.command = command;
      return this.sent;
    }
    const waiting = { command };
    const deliver = async () => {
      if (this.waiting === waiting) this.waiting = null;
      await this.source.send(this.description.edition, waiting.command);
      this.idleUntil = 0;
    };
    this.waiting = waiting;
    this.sent = this.sent.then(deliver, deliver);
    return this.sent;
  }

  /**
   * Writes among the words of all globals.
   * @param {number} offset
   * @param {Word[]} words
   */
  write(offset, words, pulse = false) {
    return this.send({ type: "write", table: null, row: 0, offset, words, pulse });
  }

  /**
   * Shows frames until the program is of another edition.
   * @param {Widget[]} shown
   */
  async follow(shown) {
    const widgets = [this.names, ...shown];
    /** @type {Frame | null} */
    let last = null;
    let lastAsked = "";
    for (;;) {
      await new Promise(requestAnimationFrame);
      const wanted = widgets.map((widget) => widget.reads?.() ?? []);
      const asked = JSON.stringify(wanted);
      if (asked === lastAsked && performance.now() < this.idleUntil) continue;
      if (last?.paused) this.idleUntil = performance.now() + IDLE_MILLISECONDS;
      const frame = await this.source.frame({
        edition: this.description.edition,
        unless: last && asked === lastAsked ? last.version : null,
        run: this.history.run,
        steps: this.history.steps,
        texts: this.names.texts.length,
        reads: wanted.flat(),
      });
      if (frame === "stale") return;
      if (!frame) continue;
      [last, lastAsked, this.idleUntil] = [frame, asked, 0];
      this.history.add(frame);
      const results = [...frame.results];
      for (const [index, widget] of widgets.entries()) {
        widget.show(frame, results.splice(0, wanted[index].length), wanted[index]);
      }
    }
  }
}

/**
 * @param {Command} first
 * @param {Command} second
 */
function isSameWrite(first, second) {
  const place = (/** @type {Write} */ { table, row, offset, words, pulse }) =>
    String([table, row, offset, words.length, pulse]);
  return first.type === "write" && second.type === "write" && place(first) === place(second);
}
