// The strip of checks, and notices of faults, refused programs, dropped state and the digest.

import { button, make, setText } from "../dom.js";

/**
 * @param {string[]} checks
 * @param {HTMLElement} top The part of the page that stays in sight, which the strip joins once a check fails.
 * @returns {Widget}
 */
export function checkStrip(checks, top) {
  const element = make("p", { class: "strip", role: "status" });
  element.hidden = checks.length === 0;
  const holding =
    checks.length === 1
      ? `✓ The check “${checks[0]}” holds`
      : `✓ ${checks.length === 2 ? "Both" : `All ${checks.length}`} checks hold`;
  return {
    element,
    show({ failed }) {
      const failures = failed
        .flatMap((step, index) => (step === null ? [] : [{ step, name: checks[index] }]))
        .sort((first, second) => first.step - second.step)
        .map(({ name, step }) => `“${name}” at step ${step}`);
      if (failures.length > 0 !== top.contains(element)) {
        (failures.length ? top.firstElementChild : top)?.after(element);
        if (failures.length) leaveFullScreen();
      }
      element.dataset.state = failures.length ? "failed" : "holding";
      setText(element, failures.length ? `✕ Failed: ${failures.join(", ")}` : holding);
    },
  };
}

/**
 * @param {string[]} dropped The places that the last save did not keep.
 * @returns {Widget}
 */
export function notices(dropped) {
  const element = make("div", { class: "notices" });
  const names = dropped.flatMap((name, index) => [index ? ", " : "", make("code", {}, name)]);
  const loss = make(
    "p",
    { class: "dropped", role: "status" },
    make("span", {}, "The save did not keep the state of ", ...names, "."),
  );
  loss.append(button("×", () => loss.toggleAttribute("hidden", true), "Dismiss"));
  loss.hidden = dropped.length === 0;
  let shown = "";
  let firstRun = 0;
  return {
    element,
    show({ stopped, refused, digest, run }) {
      firstRun ||= run;
      if (run !== firstRun) loss.hidden = true;
      const current = JSON.stringify([stopped, refused, digest]);
      if (current === shown) return;
      shown = current;
      element.replaceChildren(...[stopped, refused].flatMap((problem) => (problem ? [notice(problem)] : [])), loss);
      if (stopped || refused) leaveFullScreen();
      if (digest) element.append(make("p", { class: "digest" }, "digest ", make("code", {}, digest)));
    },
  };
}

/** A chart that fills the screen would hide every notice. */
export function leaveFullScreen() {
  if (document.fullscreenElement) document.exitFullscreen();
}

/** @param {Problem} problem */
export function notice({ title, detail }) {
  return make("div", { class: "notice", role: "alert" }, make("strong", {}, title), make("pre", {}, detail));
}
