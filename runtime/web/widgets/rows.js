// A table, a page of rows at a time. Every field but the key can be edited.

import { button, make, setText } from "../dom.js";
import { formatCount, formatValue, withUnit } from "../values/format.js";
import { columnsOf, widthOf } from "../values/words.js";
import { Editor, makeComplaint } from "./editor.js";

/** @import { Session } from "../session.js" */

const PAGE_ROWS = 10;

export class Rows {
  /**
   * @param {Session} session
   * @param {RowsDescription} description
   */
  constructor(session, { label, table, columns }) {
    this.session = session;
    this.table = table;
    this.columns = columns;
    /** The first row asked for, and the first that the page holds. */
    this.first = 0;
    this.shownFirst = 0;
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
      const write = (/** @type {Word[]} */ words) =>
        session.send({ type: "write", table, row: this.shownFirst + line, offset: place.offset, words, pulse: false });
      const editor = new Editor(session, place, write, this.complaint);
      element.append(editor.input);
      return { element, editor };
    });
    const heading = make("th", { scope: "row" });
    return { heading, cells, element: make("tr", { hidden: "" }, heading, ...cells.map((cell) => cell.element)) };
  }

  /** @returns {Read[]} */
  reads() {
    const { first } = this;
    return this.columns
      .flatMap(columnsOf)
      .map((column) => ({ kind: "rows", column, first, stride: 1, count: PAGE_ROWS }));
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  show(frame, results, [read]) {
    const rows = frame.rows[this.table];
    const first = read?.kind === "rows" ? read.first : 0;
    const turned = first !== this.shownFirst;
    this.shownFirst = first;
    for (const [line, { element, heading, cells }] of this.lines.entries()) {
      element.hidden = first + line >= rows;
      if (element.hidden) continue;
      setText(heading, String(first + line));
      const words = results.map((column) => column[line]);
      for (const [index, { element, editor }] of cells.entries()) {
        const place = this.columns[index];
        const own = words.splice(0, widthOf(place));
        if (!editor) setText(element, formatValue(place, own, this.session.names));
        if (turned) editor?.revert();
        editor?.input.setAttribute("aria-label", `${place.name}, row ${first + line}`);
        editor?.show(own);
      }
    }
    setText(this.place, rows === 1 ? "1 row" : `${formatCount(rows)} rows`);
    this.pager.hidden = rows <= PAGE_ROWS;
    this.previous.disabled = first === 0;
    this.next.disabled = first + PAGE_ROWS >= rows;
    this.turnTo(this.first);
  }
}
