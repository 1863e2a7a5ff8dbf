// The program's source, highlighted, and its opening comment as prose.

import { make } from "../dom.js";

const KEYWORDS =
  "auto break by const continue else enum for host if import in namespace output return struct test unit using where while within";
const TYPES = "bool double float integer lattice matrix relation table text vector void";
const word = (/** @type {string} */ list) => `(?:${list.replaceAll(" ", "|")})(?![\\p{L}\\p{N}_])`;
const TOKEN = new RegExp(
  [
    String.raw`(?<comment>//.*|/\*[^]*?\*/)`,
    String.raw`(?<string>"(?:[^"\\\n]|\\.)*")`,
    String.raw`(?<number>0x[\da-fA-F_]+|(?:\d[\d_]*\.?\d*|\.\d+)(?:e[+-]?\d+)?|${word("true false none")})`,
    `(?<keyword>${word(KEYWORDS)})`,
    `(?<type>${word(TYPES)})`,
    String.raw`[\p{L}\p{N}_]+|\s+|[^]`,
  ].join("|"),
  "gu",
);

/**
 * The paragraphs of the comment that opens `source`. In `//` lines, one that is indented further is shown as code.
 * @param {string} source
 */
export function introduction(source) {
  const [, lines, block] = source.trimStart().match(/^((?:[ \t]*\/\/(?![/!]).*\n?)+)|^\/\*([\s\S]*?)\*\//) ?? [];
  const text = lines?.replace(/^[ \t]*\/\//gm, "") ?? block?.replace(/^[ \t]*\*/gm, "") ?? "";
  const paragraphs = text.split(/\n\s*\n/).filter((paragraph) => paragraph.trim());
  const spans = (/** @type {string} */ paragraph) =>
    paragraph.split("`").map((part, index) => (index % 2 ? make("code", {}, part) : part));
  const margin = text.match(/^[ \t]*(?=\S)/m)?.[0].length ?? 0;
  const indent = new RegExp(`^ {${margin + 2}}`, "gm");
  return paragraphs.map((paragraph) =>
    lines && paragraph.search(indent) === 0
      ? make("pre", {}, paragraph.replace(indent, "").trimEnd())
      : make("p", {}, ...spans(paragraph)),
  );
}

/**
 * @param {string} source
 * @returns {Widget}
 */
export function listing(source) {
  const lines = highlight(source.trimEnd());
  const code = make("pre", { tabindex: "0" });
  for (const line of lines) code.append(line);
  /** @type {HTMLElement | undefined} */
  let marked;
  return {
    element: make("details", { class: "listing", open: "" }, make("summary", {}, "Source"), code),
    show({ stopped }) {
      const line = lines[(stopped?.line ?? 0) - 1];
      if (line === marked) return;
      marked?.classList.remove("faulted");
      line?.classList.add("faulted");
      marked = line;
    },
  };
}

/** @param {string} source */
function highlight(source) {
  let line = make("span", { class: "line" });
  const lines = [line];
  for (const token of source.matchAll(TOKEN)) {
    const kind = Object.entries(token.groups ?? {}).find(([, text]) => text)?.[0];
    for (const [index, text] of token[0].split("\n").entries()) {
      if (index > 0) {
        line = make("span", { class: "line" });
        lines.push(line);
      }
      line.append(kind ? make("span", { class: kind }, text) : text);
    }
  }
  for (const each of lines) each.normalize();
  return lines;
}
