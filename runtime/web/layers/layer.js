// What every layer of a chart has: its colours and opacity, and the ways in which the chart asks it things.

import { make } from "../dom.js";
import { fromCss, pack } from "../draw/colours.js";
import { Colouring } from "../scene/colouring.js";
import { formatMeasure } from "../values/format.js";
import { numbers, setting, widthOf, wordsOf } from "../values/words.js";

/** @import { Batch } from "../render/renderer.js" */
/** @import { Scene } from "../scene/scene.js" */
/** @import { Cells } from "./cells.js" */

/** The most words that the layers of a page ask for in one frame, which leaves some for its other widgets. */
const MOST_WORDS = 2 ** 25 - 2 ** 21;
/** @type {WeakMap<object, Map<object, number>>} For each page, the words that would show each thing in full. */
const wanted = new WeakMap();

/**
 * By what factor all that a page draws is too much for one frame, now that `asker` would like so many words.
 * @param {Scene} scene
 * @param {object} asker
 * @param {number} words
 */
export function excess({ session }, asker, words) {
  const all = (wanted.get(session) ?? new Map()).set(asker, words);
  wanted.set(session, all);
  return Math.max(1, [...all.values()].reduce((sum, own) => sum + own) / MOST_WORDS);
}

export class Layer {
  /**
   * @param {Scene} scene
   * @param {LayerDescription} description
   * @param {boolean} marks Whether its colours must stand out from the page, as those of small marks must.
   * @param {Place} [colour] What gives its colours.
   */
  constructor(scene, description, marks, colour = description.colour) {
    this.scene = scene;
    this.description = description;
    this.colour = colour;
    const isMapped = colour && (colour.table !== null || widthOf(colour) < 3);
    const name = colour === description.colour ? colour?.name : description.label;
    this.colouring = isMapped ? new Colouring(name ?? "", colour, description, marks) : undefined;
    /** One for each row or cell, or one for all. */
    this.colours = new Uint32Array(1);
    this.note = make("span");
    /** @type {Cells | undefined} Its lattice, if it lies in a plane of one. */
    this.cells = undefined;
    /** @type {Place | undefined} What gives the unit of its coordinates. */
    this.positions = undefined;
  }

  /** The colouring that needs a legend, if any does. */
  get legend() {
    return this.colouring?.own ? undefined : this.colouring;
  }

  /** @returns {Read[]} */
  reads() {
    return [];
  }

  /**
   * @param {Frame} _frame
   * @param {Uint32Array[]} _results
   * @param {Read[]} _reads
   */
  take(_frame, _results, _reads) {}

  /**
   * Turns what was taken into things to draw.
   * @param {Frame} _frame
   * @returns {Batch[]}
   */
  paint(_frame) {
    return [];
  }

  /** @returns {(Span | undefined)[]} What its lattice fills along each axis. */
  fills() {
    return this.cells?.fills() ?? [];
  }

  /** @returns {(Span | undefined)[]} What it has drawn along each axis. */
  extent() {
    return [];
  }

  /**
   * @param {Frame} _frame
   * @returns {(number | null)[]} The ends that it gives to the chart's y axis.
   */
  limits(_frame) {
    return [null, null];
  }

  /**
   * @param {number} _item
   * @param {number[]} _point
   * @returns {string[]}
   */
  readout(_item, _point) {
    return [];
  }

  /**
   * Sets `colours`, and gives what every batch takes from them.
   * @param {Frame} frame
   * @param {Uint32Array[]} words Each element of the colour in each row or cell, if it is a column.
   * @param {(values: ArrayLike<number>) => ArrayLike<number>} inView
   */
  tint(frame, words, inView = (values) => values) {
    const { colour, colouring } = this;
    const shared = colour?.table === null ? wordsOf(colour, frame) : null;
    if (colouring) {
      this.colours = colouring.paint(
        shared ? Array.from(shared, (word) => Uint32Array.of(word)) : words,
        frame,
        inView,
      );
    } else if (colour && shared) {
      const [red, green, blue, alpha = 1] = numbers(colour.scalar, shared);
      this.colours = Uint32Array.of(pack(red, green, blue, alpha));
    } else {
      this.colours = Uint32Array.of(fromCss(this.scene.ink(this)));
    }
    const opacity = this.opacity(frame);
    const clear = opacity < 1 || ((!colouring || colouring.own) && this.colours.some((pixel) => pixel < 0xff000000));
    return { layer: this, opaque: opacity > 0.99, clear, uniforms: { colours: this.colours, opacity } };
  }

  /** @param {Frame} frame */
  opacity(frame) {
    return Math.max(0, Math.min(setting(this.description.opacity, frame) ?? 1, 1)) || 0;
  }

  /**
   * What a readout says of the value behind a colour. Colours that are a picture's own say nothing.
   * @param {Uint32Array[]} words
   * @param {number} at
   */
  colourReadout(words, at) {
    const { colour, colouring } = this;
    return colour && colour.table !== null && !colouring?.own ? [reading(colour.name, colour, words, at)] : [];
  }
}

/**
 * A line of a readout: the value of a place in one row or cell.
 * @param {string} name
 * @param {Place} place
 * @param {Uint32Array[]} words
 * @param {number} at
 */
export function reading(name, { scalar }, words, at) {
  const values = words.map((plane) => numbers(scalar, plane)[Math.min(at, plane.length - 1)]);
  return `${name}: ${values.map((value) => formatMeasure(scalar, value)).join(", ")}`;
}
