// A table, a page of rows at a time. Every field but the key can be edited.
//
// Steps may erase and move rows. So while a cell has the focus, the source follows its row with a pin, the page keeps
// that row on its line, and what is written goes to wherever the pin then is.

import { button, make, setText } from "../dom.js";
import { formatCount, formatValue, withUnit } from "../values/format.js";
import { columnsOf, NONE, widthOf } from "../values/words.js";
import { Editor, makeComplaint } from "./editor.js";

/** @import { Session } from "../session.js" */

const PAGE_ROWS = 10;
/** How far a pinned row may move between two frames, and still be among the rows that were asked for. */
const SPARE_ROWS = 100;

export class Rows {
  /**
   * @param {Session} session
   * @param {RowsDescription} description
   */
  constructor(session, { label, table, columns }) {
    this.session = session;
    this.table = table;
    this.columns = columns;
    this.pin = session.description.tables[table].pin;
    /** The first row of the page that was turned to, and the row on the first line, which a pin can move. */
    this.first = 0;
    this.top = 0;
    /** @type {{line: number, isSet: boolean} | null} */
    this.pinned = null;
    this.complaint = makeComplaint();
    this.lines = Array.from({ length: PAGE_ROWS }, (_, line) => this.makeLine(line));
    this.place = make("span");
    this.jump = make("input", { type: "number", min: "0", placeholder: "go to row", "aria-label": "Go to row" });
    this.jump.addEventListener("change", () => this.turnTo(Math.floor(Number(this.jump.value))));
    this.previous = button("‹", () => this.turnTo(this.first - PAGE_ROWS), "Previous rows");
    this.next = button("›", () => this.turnTo(this.first + PAGE_ROWS), "Next rows");
    this.pager = make("div", { class: "tools" }, this.jump, this.previous, this.next);
    const headings = columns.map(({ name, scalar }) =>
      make("th", { scope: "col", class: scalar.kind }, withUnit(name, scalar)),
    );
    const head = make("thead", {}, make("tr", {}, make("th", { scope: "col" }, "row"), ...headings));
    const grid = make("table", {}, head, make("tbody", {}, ...this.lines.map((line) => line.element)));
    this.element = make(
      "figure",
      { class: columns.flatMap(columnsOf).length > 4 ? "rows broad" : "rows" },
      make("figcaption", {}, make("span", { class: "title" }, label), this.place, this.pager),
      make("div", { class: "scroll" }, grid),
      this.complaint,
    );
  }

  /** @param {number} row */
  turnTo(row) {
    const last = Math.max(0, (this.session.names.rows[this.table] ?? 0) - 1);
    const wanted = Math.max(0, Math.min(row, last));
    this.first = wanted - (wanted % PAGE_ROWS);
  }

  /** @param {number} line */
  makeLine(line) {
    const { session, table } = this;
    const key = session.description.tables[table].key;
    const cells = this.columns.map((place) => {
      const element = make("td", { class: place.shape.length ? `${place.scalar.kind} long` : place.scalar.kind });
      if (place.offset === key?.offset) return { element, editor: null };
      const write = (/** @type {Word[]} */ words) => {
        this.pinLine(line);
        const row = this.pinned ? null : this.top + line;
        return session.send({ type: "write", table, row, offset: place.offset, words });
      };
      const editor = new Editor(session, place, write, this.complaint);
      element.append(editor.input);
      return { element, editor };
    });
    const heading = make("th", { scope: "row" });
    const element = make("tr", { hidden: "" }, heading, ...cells.map((cell) => cell.element));
    for (const type of ["focusin", "pointerdown"]) element.addEventListener(type, () => this.pinLine(line));
    return { heading, cells, element };
  }

  /** @param {number} line */
  pinLine(line) {
    if (this.pin === null || this.pinned?.line === line) return;
    // What was typed on the line before goes to its own row first.
    const typedIn = this.pinned && this.lines[this.pinned.line].element.querySelector(":focus");
    if (typedIn instanceof HTMLElement) typedIn.blur();
    const pinned = { line, isSet: false };
    this.pinned = pinned;
    this.session.send({ type: "pin", table: this.table, row: this.top + line }).then(() => {
      pinned.isSet = true;
    });
  }

  /**
   * The row for the first line: that of the page, unless a line is pinned.
   * @param {Frame} frame
   */
  follow(frame) {
    const { pinned, pin } = this;
    if (!pinned || pin === null) return this.first;
    const { element, cells, heading } = this.lines[pinned.line];
    const isGone = pinned.isSet && frame.globals[pin] === NONE;
    const isLeft = !element.matches(":focus-within, :active");
    if (isGone && !isLeft && cells.some(({ editor }) => editor?.isTyped)) setText(heading, "gone");
    else if (isGone || isLeft) {
      for (const { editor } of cells) editor?.input.blur();
      this.pinned = null;
      return this.first;
    }
    return pinned.isSet && !isGone ? frame.globals[pin] - pinned.line : this.top;
  }

  /** @returns {Read[]} */
  reads() {
    const [first, count] = this.pinned
      ? [Math.max(0, this.top - SPARE_ROWS), PAGE_ROWS + 2 * SPARE_ROWS]
      : [this.first, PAGE_ROWS];
    return this.columns.flatMap(columnsOf).map((column) => ({ kind: "rows", column, first, stride: 1, count }));
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  show(frame, results, [read]) {
    const rows = frame.rows[this.table];
    const top = this.follow(frame);
    const { first, pinned } = this;
    const isWithoutPin = pinned && (!pinned.isSet || frame.globals[this.pin ?? 0] === NONE);
    for (const [line, { element, heading, cells }] of this.lines.entries()) {
      const row = top + line;
      const isPinned = line === pinned?.line;
      if (isPinned && isWithoutPin) continue;
      element.hidden = row >= rows;
      element.classList.toggle("vacant", row < 0);
      const words = results.map((column) => column[row - (read?.kind === "rows" ? read.first : 0)]);
      if (element.hidden || words[0] === undefined) continue;
      setText(heading, String(row));
      for (const [index, { element, editor }] of cells.entries()) {
        const place = this.columns[index];
        const own = words.splice(0, widthOf(place));
        if (!editor) setText(element, formatValue(place, own, this.session.names));
        if (editor?.isTyped && !isPinned && (this.pin !== null || top !== this.top)) editor.revert();
        editor?.input.setAttribute("aria-label", `${place.name}, row ${row}`);
        editor?.show(own);
      }
    }
    this.top = top;
    setText(this.place, rows === 1 ? "1 row" : `${formatCount(rows)} rows`);
    this.pager.hidden = rows <= PAGE_ROWS;
    this.previous.disabled = first === 0;
    this.next.disabled = first + PAGE_ROWS >= rows;
    this.turnTo(this.first);
  }
}
