// One edition of a program on the page: asks its source for frames, and keeps what widgets share.

import { History } from "./values/history.js";
import { Names } from "./values/names.js";
import { fromNumber } from "./values/words.js";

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
    /** @type {{command: Command, place: string} | null} The last command, until its turn comes. */
    this.waiting = null;
    this.sent = Promise.resolve();
    /** @type {Map<number, Set<unknown>>} What holds each bool that keys steer. */
    this.holders = new Map();
    /** @type {Map<number, number>} The buttons that each pointer was last sent with. */
    this.buttons = new Map();
    /** Takes away the listeners that are not on the page's own elements. */
    this.ended = new AbortController();
  }

  /**
   * Commands go one at a time. One that is still waiting gives way to the next with the same `place`, so that a drag
   * never runs ahead of a slow simulation.
   * @param {Command} command
   */
  send(command, place = "") {
    if (place && this.waiting?.place === place) {
      this.waiting.command = command;
      return this.sent;
    }
    const waiting = { command, place };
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
  write(offset, words) {
    return this.send({ type: "write", table: null, row: null, offset, words }, `write ${offset} ${words.length}`);
  }

  /**
   * Makes a bool true for one step.
   * @param {number} offset
   */
  tap(offset) {
    this.send({ type: "key", offset, change: "tap" });
  }

  /**
   * Makes a bool true while anything holds it.
   * @param {number} offset
   * @param {unknown} holder
   * @param {boolean} down
   */
  hold(offset, holder, down) {
    const holders = this.holders.get(offset) ?? new Set();
    this.holders.set(offset, holders);
    if (down) holders.add(holder);
    else holders.delete(holder);
    this.send({ type: "key", offset, change: holders.size ? "down" : "up" });
  }

  /**
   * @param {number} offset Where a pointer starts among the words of all globals.
   * @param {number[]} metres
   * @param {number} buttons 1 for the first, plus 2 for the second.
   */
  point(offset, metres, buttons) {
    const { scalar } = /** @type {Place} */ (this.description.pointers.find((pointer) => pointer.offset === offset));
    const position = metres.flatMap((number) => fromNumber(scalar, number));
    const isMove = buttons === (this.buttons.get(offset) ?? 0);
    this.buttons.set(offset, buttons);
    this.send({ type: "point", offset, position, buttons }, isMove ? `point ${offset}` : "");
  }

  /**
   * Shows frames until the program is of another edition.
   * @param {Omit<Widget, "element">[]} shown
   */
  async follow(shown) {
    /** @type {Omit<Widget, "element">[]} */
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
      /** @type {Frame | null | "stale"} */
      const frame = await this.ask(wanted.flat(), last && asked === lastAsked ? last.version : null).catch(() =>
        this.findRefused(widgets, wanted),
      );
      if (frame === "stale") return;
      if (!frame) continue;
      if (last && frame.run !== last.run) this.holdAgain();
      [last, lastAsked, this.idleUntil] = [frame, asked, 0];
      this.history.add(frame);
      const results = [...frame.results];
      for (const [index, widget] of widgets.entries()) {
        widget.show(frame, results.splice(0, wanted[index].length), wanted[index]);
      }
    }
  }

  /**
   * @param {Read[]} reads
   * @param {number | null} unless
   */
  ask(reads, unless) {
    const { description, history, names } = this;
    const { run, steps } = history;
    return this.source.frame({ edition: description.edition, unless, run, steps, texts: names.texts.length, reads });
  }

  /**
   * After a frame was refused, adds the widgets' reads one by one to find whose were at fault. It throws if the source
   * gives no frame at all.
   * @param {Omit<Widget, "element">[]} widgets
   * @param {Read[][]} wanted
   */
  async findRefused(widgets, wanted) {
    const attempt = async (/** @type {Read[]} */ reads) => {
      while (!(await this.ask(reads, null))) await new Promise(requestAnimationFrame);
    };
    await attempt([]);
    /** @type {Read[]} */
    let taken = [];
    for (const [index, reads] of wanted.entries()) {
      try {
        if (reads.length) await attempt([...taken, ...reads]);
        taken = [...taken, ...reads];
      } catch (error) {
        if (!widgets[index].refuse) throw error;
        widgets[index].refuse(reads, error);
      }
    }
    return null;
  }

  /** A restart lets go of every key. */
  holdAgain() {
    for (const [offset, holders] of this.holders) if (holders.size) this.send({ type: "key", offset, change: "down" });
  }
}
