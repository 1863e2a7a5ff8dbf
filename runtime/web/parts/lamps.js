// A lattice of colours that no widget shows, drawn above the panels.

import { make } from "../dom.js";
import { Picture, paintOwnColours } from "../draw/picture.js";
import { columnsOf, numbers } from "../values/words.js";

/** @import { Session } from "../session.js" */

const MOST_CELLS_ACROSS = 1024;

/**
 * @param {Session} session
 * @param {Place} quantity
 * @param {boolean} strip
 * @returns {Widget}
 */
export function lamps(session, quantity, strip) {
  const columns = columnsOf(quantity);
  const [across, up = 1, deep = 1] = session.description.tables[columns[0].table].size;
  const stride = Math.ceil(Math.max(across, up) / MOST_CELLS_ACROSS);
  const size = [Math.ceil(across / stride), Math.ceil(up / stride)];
  const origin = [0, 0, deep >> 1];
  const picture = new Picture();
  picture.resize(size[0], size[1]);
  const shape = strip || up === 1 ? "lamps thin" : "lamps";
  return {
    element: make("div", { class: shape, role: "img", "aria-label": quantity.name }, picture.canvas),
    reads: () => columns.map((column) => ({ kind: "cells", column, float: true, origin, stride, size })),
    show(_, results) {
      const channels = results.map((words) => numbers(quantity.scalar, words));
      paintOwnColours(picture.pixels, channels);
      picture.commit();
    },
  };
}
