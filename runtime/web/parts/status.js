// The strip of checks, and notices of faults, refused programs and the digest.

import { make, setText } from "../dom.js";

/**
 * @param {string[]} checks
 * @returns {Widget}
 */
export function checkStrip(checks) {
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
      element.dataset.state = failures.length ? "failed" : "holding";
      setText(element, failures.length ? `✕ Failed: ${failures.join(", ")}` : holding);
    },
  };
}

/** @returns {Widget} */
export function notices() {
  const element = make("div", { class: "notices" });
  let shown = "";
  return {
    element,
    show({ stopped, refused, digest }) {
      const current = JSON.stringify([stopped, refused, digest]);
      if (current === shown) return;
      shown = current;
      element.replaceChildren(...[stopped, refused].flatMap((problem) => (problem ? [notice(problem)] : [])));
      if (digest) element.append(make("p", { class: "digest" }, "digest ", make("code", {}, digest)));
    },
  };
}

/** @param {Problem} problem */
export function notice({ title, detail }) {
  return make("div", { class: "notice", role: "alert" }, make("strong", {}, title), make("pre", {}, detail));
}
