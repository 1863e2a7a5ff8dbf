// The buttons above a chart.

import { button, make } from "../dom.js";
import { ZOOM_FACTOR } from "./gestures.js";

/** @import { Scene } from "./scene.js" */

/** @param {Scene} scene */
export function tools(scene) {
  const move = switchButton("Move", (on) => {
    scene.moving = on;
    scene.surface.canvas.dataset.drag = on ? "view" : "pointer";
  });
  const fit = switchButton("Fit colours", (on) => {
    for (const colouring of scene.colourings) colouring.fit(on);
    scene.paint();
  });
  fit.title = "Fit the colours to the part in view";
  const fill = async () => {
    await (document.fullscreenElement ? document.exitFullscreen() : scene.element.requestFullscreen());
    scene.surface.canvas.focus();
  };
  return make(
    "div",
    { class: "tools" },
    ...(scene.pointer === null ? [] : [move]),
    ...(scene.colourings.length ? [fit] : []),
    button("−", () => scene.move((camera) => camera.zoomBy(1 / ZOOM_FACTOR)), "Zoom out"),
    button("+", () => scene.move((camera) => camera.zoomBy(ZOOM_FACTOR)), "Zoom in"),
    button("All", () => scene.move((camera) => camera.reset()), "Show all"),
    ...(document.fullscreenEnabled ? [button("Full screen", fill)] : []),
  );
}

/**
 * @param {string} text
 * @param {(on: boolean) => void} change
 */
function switchButton(text, change) {
  const element = button(text, () => {
    element.ariaPressed = String(element.ariaPressed !== "true");
    change(element.ariaPressed === "true");
  });
  element.ariaPressed = "false";
  return element;
}
