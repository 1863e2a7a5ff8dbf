// The hash of all state that `--digest` prints. `runtime/src/digest.rs` defines it.

import { fromFloat, fromNumber, toFloat, toNumber } from "../values/words.js";

/** @import { Player } from "./player.js" */

const ROWS_AT_ONCE = 1 << 22;

/**
 * @param {Player} player
 * @param {Built} built
 * @param {{steps: number, rows: number[], globals: Uint32Array}} seen
 * @param {string[]} texts
 */
export async function digestOf(player, built, seen, texts) {
  const textWords = texts.map((text) => new Hasher().add(new TextEncoder().encode(text)).finish()[0]);
  /** @type {(slot: Slot) => (word: number) => number} */
  const cleaner = ({ kind }) => {
    if (kind === "float") return (word) => fromFloat(toFloat(word));
    if (kind === "double") return (word) => fromNumber({ kind }, toNumber({ kind }, [0, word]))[1];
    return kind === "text" ? (word) => textWords[word] : (word) => word;
  };
  const slots = built.globals.flat();
  const hasher = new Hasher().add(seen.steps < 2 ** 32 ? [seen.steps] : [seen.steps >>> 0, seen.steps / 2 ** 32]);
  hasher.add(built.digested.words.map((word) => cleaner(slots[word])(seen.globals[word])));
  for (const { table, words: taken } of built.digested.tables) {
    const rows = seen.rows[table];
    hasher.add([rows]);
    for (const word of taken) {
      const { buffer, offset } = built.plan.layout.tables[table].columns[word];
      for (let first = 0; first < rows; first += ROWS_AT_ONCE) {
        const range = { buffer, offset: offset + first, words: Math.min(ROWS_AT_ONCE, rows - first) };
        const [words] = await player.read([range]);
        hasher.add(words.map(cleaner(built.tables[table].slots[word])));
      }
    }
  }
  return Array.from(hasher.finish(), (lane) => lane.toString(16).padStart(8, "0")).join("");
}

/** Four lanes, which take the words in turn. */
class Hasher {
  constructor() {
    this.lanes = Uint32Array.of(0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344);
    this.count = 0;
  }

  /** @param {Iterable<number>} words */
  add(words) {
    for (const word of words) {
      const spread = Math.imul(this.lanes[this.count & 3] ^ word, 0x9e3779b1);
      this.lanes[this.count++ & 3] = Math.imul(spread ^ (spread >>> 15), 0x85ebca77);
    }
    return this;
  }

  finish() {
    this.add([this.count]);
    for (let round = 0; round < 8; round++) this.add([this.lanes[(this.count - 1) & 3]]);
    return this.lanes;
  }
}
