// Colour maps. Each is a path through Oklch along which lightness changes at a steady rate, so that equal steps of a
// value look equal, in grey too.

import { darkScheme } from "./surface.js";

const SHADES = 255;
/** A magenta that no map comes near. */
export const NAN_COLOUR = pack(1, 0, 0.85, 1);

/** @type {Map<string, Uint32Array>} */
const maps = new Map();

/**
 * Gives the pixel of a number in a span. A span across zero diverges from a neutral zero, equally fast both ways.
 * @param {Span} span
 * @param {boolean} marks Whether the colours are for small marks, which must stand out from the page.
 * @returns {(number: number) => number}
 */
export function colourScale({ low, high }, marks) {
  const diverges = low < 0 && high > 0;
  const shades = colourMap(diverges, marks, darkScheme.matches);
  const reach = Math.max(-low, high);
  const [start, rate] = diverges ? [-reach, (SHADES - 1) / (2 * reach)] : [low, (SHADES - 1) / (high - low)];
  return (number) => {
    if (Number.isNaN(number)) return NAN_COLOUR;
    return shades[((Math.max(low, Math.min(number, high)) - start) * rate + 0.5) | 0];
  };
}

/**
 * @param {boolean} diverges
 * @param {boolean} marks
 * @param {boolean} dark
 */
function colourMap(diverges, marks, dark) {
  const name = `${diverges} ${marks} ${dark}`;
  const path = diverges ? diverging : sequential;
  const map = maps.get(name) ?? Uint32Array.from({ length: SHADES }, (_, at) => path(at / (SHADES - 1), marks, dark));
  maps.set(name, map);
  return map;
}

/**
 * From indigo through teal and green to yellow.
 * @param {number} along
 * @param {boolean} marks
 * @param {boolean} dark
 */
function sequential(along, marks, dark) {
  const [darkest, lightest] = !marks ? [0.24, 0.94] : dark ? [0.48, 0.94] : [0.3, 0.82];
  const chroma = 0.115 - 0.03 * Math.sin(Math.PI * Math.min(1, along * 1.4)) + 0.06 * along * along;
  return oklch(darkest + (lightest - darkest) * along, chroma, 290 - 190 * along);
}

/**
 * From blue through the tone of the page to red.
 * @param {number} along
 * @param {boolean} marks
 * @param {boolean} dark
 */
function diverging(along, marks, dark) {
  const away = Math.abs(2 * along - 1);
  const [middle, end] = dark ? [marks ? 0.48 : 0.24, 0.84] : [marks ? 0.8 : 0.96, 0.42];
  const turn = dark ? 1 - away : away;
  const hue = along < 0.5 ? 225 + 35 * turn : 60 - 35 * turn;
  return oklch(middle + (end - middle) * away, (dark ? 0.125 : 0.15) * Math.sin(away * (dark ? 2.1 : 1.75)), hue);
}

/**
 * @param {number} lightness
 * @param {number} chroma
 * @param {number} degrees
 */
function oklch(lightness, chroma, degrees) {
  const [a, b] = [Math.cos, Math.sin].map((part) => chroma * part((degrees * Math.PI) / 180));
  const long = (lightness + 0.3963377774 * a + 0.2158037573 * b) ** 3;
  const medium = (lightness - 0.1055613458 * a - 0.0638541728 * b) ** 3;
  const short = (lightness - 0.0894841775 * a - 1.291485548 * b) ** 3;
  const [red, green, blue] = [
    4.0767416621 * long - 3.3077115913 * medium + 0.2309699292 * short,
    -1.2684380046 * long + 2.6097574011 * medium - 0.3413193965 * short,
    -0.0041960863 * long - 0.7034186147 * medium + 1.707614701 * short,
  ].map((linear) => (linear <= 0.0031308 ? 12.92 * linear : 1.055 * linear ** (1 / 2.4) - 0.055));
  return pack(red, green, blue, 1);
}

/**
 * A pixel from channels between 0 and 1.
 * @param {number} red
 * @param {number} green
 * @param {number} blue
 * @param {number} alpha
 */
export function pack(red, green, blue, alpha) {
  return (byte(red) | (byte(green) << 8) | (byte(blue) << 16) | (byte(alpha) << 24)) >>> 0;
}

/** @param {number} channel */
function byte(channel) {
  return channel <= 0 ? 0 : channel >= 1 ? 255 : (channel * 255 + 0.5) | 0;
}

/** @param {number} pixel */
export function toCss(pixel) {
  return `rgb(${pixel & 255} ${(pixel >> 8) & 255} ${(pixel >> 16) & 255})`;
}

/** @param {string} hex As `#rrggbb`. */
export function fromCss(hex) {
  const [red, green, blue] = [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16) / 255);
  return pack(red, green, blue, 1);
}
