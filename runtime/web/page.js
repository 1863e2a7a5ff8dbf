// Lays out a program's page, and lists the widgets that follow its frames.

import { make } from "./dom.js";
import { Guard } from "./parts/guard.js";
import { lamps } from "./parts/lamps.js";
import { introduction, listing } from "./parts/listing.js";
import { checkStrip, notices } from "./parts/status.js";
import { toolbar } from "./parts/toolbar.js";
import { Scene } from "./scene/scene.js";
import { entry, pushButton, slider } from "./widgets/controls.js";
import { Histogram } from "./widgets/histogram.js";
import { key } from "./widgets/keys.js";
import { Rows } from "./widgets/rows.js";
import { Series } from "./widgets/series.js";
import { value } from "./widgets/value.js";

/** @import { Session } from "./session.js" */

/** @param {Session} session */
export function buildPage(session) {
  const { description } = session;
  const inSight = [toolbar(session), notices(description.dropped)];
  const top = make("div", { class: "top" }, ...inSight.map((part) => part.element));
  const above = [
    checkStrip(description.checks, top),
    ...description.lamps.map(({ quantity, strip }) => new Guard(quantity.name, () => lamps(session, quantity, strip))),
  ];
  const panels = description.panels.map(({ title, widgets }) => ({
    title,
    widgets: widgets.map((widget) => new Guard(widget.label, () => buildWidget(session, widget))),
  }));
  const source = listing(description.source);
  const element = make(
    "div",
    { class: "page" },
    make("header", {}, make("h1", {}, asHeading(description.name)), ...introduction(description.source)),
    top,
    ...above.map((part) => part.element),
    make("div", { class: "panels" }, ...panels.map(({ title, widgets }) => panel(title, widgets))),
    source.element,
    make("footer", {}, `Written in lusine. Running on ${description.engine}.`),
  );
  return { element, widgets: [...inSight, ...above, ...panels.flatMap(({ widgets }) => widgets), source] };
}

/**
 * @param {Session} session
 * @param {WidgetDescription} widget
 * @returns {Widget}
 */
function buildWidget(session, widget) {
  switch (widget.kind) {
    case "value":
      return value(session, widget);
    case "entry":
      return entry(session, widget);
    case "button":
      return pushButton(session, widget);
    case "key":
      return key(session, widget);
    case "slider":
      return slider(session, widget);
    case "series":
      return new Series(session, widget);
    case "histogram":
      return new Histogram(widget);
    case "rows":
      return new Rows(session, widget);
    case "scene":
      return new Scene(session, widget);
  }
}

/**
 * Values and controls that follow one another share a block, which stands beside a figure where there is room.
 * @param {string} title
 * @param {Widget[]} widgets
 */
function panel(title, widgets) {
  const body = make("div", { class: "widgets" });
  for (const { element } of widgets) {
    const caption = element.querySelector(".title");
    if (caption?.textContent === title) caption.toggleAttribute("hidden");
    const group = element.classList.contains("wide") ? "lines" : element.tagName === "BUTTON" ? "buttons" : "tiles";
    (element.tagName === "FIGURE" ? body : lastGroup(lastGroup(body, "block"), group)).append(element);
  }
  return make("section", { class: "panel" }, ...(title ? [make("h2", {}, asHeading(title))] : []), body);
}

/**
 * The last child of `parent` if it is of this class, or else a new one that is.
 * @param {Element} parent
 * @param {string} name
 */
function lastGroup(parent, name) {
  if (parent.lastElementChild?.className === name) return parent.lastElementChild;
  return parent.appendChild(make("div", { class: name }));
}

/**
 * Gives a capital to a word, but not to a symbol such as μ or pH.
 * @param {string} title
 */
function asHeading(title) {
  return title.replace(/^(?:[a-z](?=[a-z]{2})|a(?=n? ))/, (letter) => letter.toUpperCase());
}
