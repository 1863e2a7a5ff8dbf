// Starts the page: on the reader's GPU if it carries a built program, and otherwise on the server or notebook
// that sent it.

import { make, messageOf } from "./dom.js";
import { buildPage } from "./page.js";
import { replacePage } from "./parts/focus.js";
import { leaveFullScreen, notice } from "./parts/status.js";
import { openPlayer } from "./player/source.js";
import { Session } from "./session.js";
import { Disconnected, openParent, openSocket } from "./socket.js";

const RETRY_MILLISECONDS = 1000;
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const built = document.getElementById("built")?.textContent;

/** @param {Source} source */
async function watch(source) {
  for (;;) {
    const session = new Session(source, await source.describe());
    const page = buildPage(session);
    document.title = session.description.name;
    document.getElementById("trouble")?.remove();
    await session.follow([...page.widgets, replacePage(main, page.element)]).finally(() => session.ended.abort());
  }
}

/**
 * @param {string} title
 * @param {unknown} error
 */
function report(title, error) {
  if (document.getElementById("trouble")) return;
  main.querySelector(".waiting")?.remove();
  main.querySelector(".rate")?.replaceChildren(error instanceof Disconnected ? "not connected" : "stopped");
  main.inert = true;
  leaveFullScreen();
  main.before(make("div", { id: "trouble" }, notice({ title, detail: messageOf(error), line: null })));
}

async function open() {
  if (built) return openPlayer(JSON.parse(built), new URLSearchParams(location.search));
  return location.href === "about:srcdoc" ? openParent() : openSocket();
}

async function start() {
  try {
    await watch(await open());
  } catch (error) {
    const disconnected = error instanceof Disconnected;
    report(disconnected ? "Not connected" : "This simulation cannot run here", error);
    if (disconnected) setTimeout(start, RETRY_MILLISECONDS);
    else console.error(error);
  }
}

start();
