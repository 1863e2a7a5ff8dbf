// What words stand for: the program's texts, and the keys by which relations are shown and typed.

import { columnsOf } from "./words.js";

/** Relations to rows past this are shown by position. */
const MOST_KEYS = 4096;

export class Names {
  /** @param {Table[]} tables */
  constructor(tables) {
    this.tables = tables;
    /** @type {string[]} */
    this.texts = [];
    this.run = 0;
    /** @type {Map<number, Uint32Array>} */
    this.keys = new Map();
    /** @type {number[]} */
    this.rows = [];
  }

  /**
   * Follows the keys of the table that `scalar` names, if it is a relation.
   * @param {Scalar} scalar
   */
  need(scalar) {
    if (scalar.kind === "relation" && this.tables[scalar.table].key) this.keys.set(scalar.table, new Uint32Array());
  }

  /** @returns {Read[]} */
  reads() {
    return [...this.keys.keys()].map((table) => {
      const count = Math.min(this.rows[table] ?? 0, MOST_KEYS);
      return { kind: "rows", column: columnsOf(this.tables[table].key)[0], first: 0, stride: 1, count };
    });
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   */
  show(frame, results) {
    if (frame.run !== this.run) [this.run, this.texts] = [frame.run, []];
    for (const text of frame.texts) this.texts.push(text);
    this.rows = frame.rows;
    for (const [index, table] of [...this.keys.keys()].entries()) this.keys.set(table, results[index]);
  }
}
