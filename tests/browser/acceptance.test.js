// The acceptance programs that lie beside the checkout, if any, in the browser.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  bothWays,
  browserTest,
  compareDigests,
  hover,
  pause,
  reads,
  root,
  shows,
  steps,
  type,
  until,
} from "./support.js";

const cases = join(root, "../shared/acceptance");
if (existsSync(cases)) {
  bothWays("the sample holds until its stride is doubled", join(cases, "sample/mixture_density.lus"), sample);
  browserTest("every language case gives the reference's digest", languageCases);
} else {
  test("acceptance", { skip: `there is no ${cases}` });
}

async function sample(page) {
  const lamps = () =>
    page.locator(".lamps canvas").evaluate((canvas) => canvas.getContext("2d").getImageData(0, 0, 1, 1).data.join());
  const pace = page.getByRole("combobox", { name: "Pace" });
  await pace.selectOption("200 a second");
  await until(
    () => steps(page),
    (count) => count > 101,
  );
  await pause(page);
  await reads(page, "wet sand", "1452.0547 kg/m³\n✓ holds");
  await shows(page, ".strip[data-state=holding]", "✓ All 5 checks hold");
  await until(lamps, "38,153,77,255");
  for (const across of [0.15, 0.3, 0.5, 0.7, 0.9]) {
    const readout = await hover(page, "density", [across, 0.5], /the volumes added/);
    const [, quartz, kernel, volumes] = readout.split("\n").map((line) => Number.parseFloat(line.split(": ")[1]));
    assert(Math.abs(kernel - volumes) < 0.011, readout);
    assert(Math.abs(kernel - 1 / ((1 - quartz) / 1000 + quartz / 2650)) < 0.011, readout);
  }
  await type(page, "stride", "0.02");
  await page.getByRole("button", { name: "Run" }).click();
  await shows(page, ".strip[data-state=failed]", /“between” at step \d+/);
  await until(lamps, "191,38,38,255");
}

/** Takes each case's longest run that needs no option but the compiler's and does not end in an error. */
async function languageCases(page, context) {
  const folder = join(cases, "language");
  let compared = 0;
  for (const name of readdirSync(folder).filter((file) => file.endsWith(".lus"))) {
    const text = readFileSync(join(folder, name), "utf8");
    const notes = text.includes("//! run ") ? text.split("//! run ").slice(1) : [`--steps 1\n${text}`];
    const runs = notes
      .filter((run) => !/--set|\/\/! (exit [1245]|error|fault)/.test(run))
      .map((run) =>
        run
          .split(/\r?\n/)[0]
          .match(/"[^"]*"|\S+/g)
          .map((word) => word.replaceAll('"', "")),
      )
      .map((words) => ({ count: Number(words.splice(words.indexOf("--steps"), 2)[1]), options: words }));
    const [longest] = runs.sort((first, second) => second.count - first.count);
    if (!longest) {
      context.diagnostic(`left out: ${name}`);
      continue;
    }
    await context.test(name, () => compareDigests(page, join(folder, name), longest.count, ...longest.options));
    compared++;
  }
  assert(compared > 0);
}
