// What the pages do and say when a program is saved, or something goes wrong.

import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import {
  bothWays,
  browserTest,
  field,
  hover,
  lusine,
  pause,
  press,
  program,
  reads,
  served,
  shows,
  started,
  stepOnce,
  steps,
  type,
  until,
  written,
} from "./support.js";

const PHONE = { viewport: { width: 360, height: 500 } };

/** Whether the middle of an element can be seen in the window. */
const isInSight = (locator) =>
  locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return x + width <= innerWidth && element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

browserTest("a save keeps relations, charts and the focus, and says what it dropped", async (page, context) => {
  const { address, edit, said } = await served(program("coins"), context);
  await page.goto(address);
  await reads(page, "total", "57 kg");
  await pause(page);
  await field(page, "volume").fill("2 m");
  edit('{ { name = "gold"', '{ { name = "tin", density = 7 kg/m3 }, { name = "gold"');
  await shows(page, ".dropped span", "The save did not keep the state of metals.");
  await until(said, /reloaded, without the state of `metals`/);
  await page.keyboard.type("3\n");
  await stepOnce(page);
  await reads(page, "total", "114 kg");
  await hover(page, "counted", [0.01, 0.5], /^step 1\ncounted: 1$/);

  // No row is left for the coins to name, so they start afresh too.
  edit(/"gold"/g, '"lead"');
  await shows(page, ".dropped span", "The save did not keep the state of metals, coins.");
  await stepOnce(page);
  await reads(page, "total", "38 kg");
  await shows(page, ".notice", "");
});

browserTest(
  "a failed check, a refused save and a lost connection are in sight on a scrolled page",
  async (page, context) => {
    const { address, edit, server } = await served(program("coins"), context);
    await page.goto(address);
    await started(page);
    await type(page, "volume", "1000");
    await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    edit("counted++", "counted+++");
    assert(await isInSight(page.locator(".notice strong")));
    assert(await isInSight(page.locator(".strip[data-state=failed]")));
    server.kill();
    assert(await isInSight(page.locator("#trouble strong")));
    await shows(page, ".rate", "not connected");
    assert((await page.evaluate(() => scrollY)) > 500);
  },
  PHONE,
);

const FAR = written(
  "far",
  `struct link { relation<links> next; float mass; };
  table<link> links(rows = 4);
  host integer gain;
  integer twice;
  void main() { twice = 2 * gain; }
  output table<lusine.widget> panels = {
    lusine.histogram { quantity = links.next.next.next.next.next.mass, label = "far" },
    lusine.histogram { quantity = links.mass, label = "near" },
    lusine.value { quantity = twice },
  };`,
);

bothWays("a widget's error stays in its own place", FAR, async (page) => {
  await shows(page, "figure .notice", /^“far” cannot be shown: .* at most 4 relations to its column\.?$/);
  await shows(page, 'figcaption:has(:text-is("near"))', /4 rows/);
  await press(page, "Restart");
  await type(page, "gain", "4");
  await reads(page, "twice", "8");
  assert((await steps(page)) > 0);
});

browserTest(
  "a proof page opens with its verdict and its command, and fits a phone",
  async (page) => {
    const file = written(
      "growth",
      `const float most = 9; float size; struct { bool small = true; } checks;
      float grow(float size) { return size + 1; }
      void main() { size = grow(size); checks.small = size < most; }`,
    );
    const prove = async (...options) => {
      await lusine("prove", file, "--steps", "4", "--backend", "cpu", "-o", join(file, ".."), ...options);
      await page.goto(pathToFileURL(join(file, "../proof.html")).href);
    };
    await prove("--define", "most=5", "--set", "size= 2", "--math", "fast");
    await shows(page, ".verdict", /^✗ Not proved\. .*the check small fails at step 2/);
    assert(await isInSight(page.locator(".verdict b")));
    await shows(page, "h2 + p + pre", /--define '?most=5'? --set 'size= 2' --math fast$/);

    await prove();
    await shows(page, ".verdict", /^△ Partly proved\..* survived\.$/);
    const outcome = page.locator("[data-head=Outcome]").first();
    await outcome.evaluate((cell) => scrollTo(0, cell.getBoundingClientRect().y - 100));
    assert(await isInSight(outcome));
  },
  PHONE,
);
