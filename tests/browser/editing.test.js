// Typing into fields and tables while the program runs, and sliders.

import assert from "node:assert/strict";
import {
  bothWays,
  field,
  holds,
  pause,
  press,
  program,
  reads,
  shows,
  stepOnce,
  steps,
  type,
  until,
} from "./support.js";

const EDITED = program("edited");

async function someSteps(page) {
  const before = await steps(page);
  await until(
    () => steps(page),
    (count) => count > before + 3,
  );
}

bothWays("what is typed takes a value's place, and no frame disturbs it", EDITED, async (page) => {
  await holds(page, "room", "5");
  await field(page, "wind.x").focus();
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.type("20 °C\n");
  await reads(page, "felt", "20 °C");
  await page.keyboard.type("0");
  await page.keyboard.press("Tab");
  await reads(page, "felt", "0 °C");

  // The level changes at every step.
  await field(page, "area, row 0").focus();
  await page.keyboard.press("Tab");
  for (const text of ["5", "0 m", "\n", "7", "0 m"]) {
    await someSteps(page);
    await page.keyboard.type(text);
  }
  await someSteps(page);
  assert.equal(await field(page, "level, row 1").inputValue(), "70 m");
  await page.keyboard.press("Tab");
  await holds(page, "level, row 1", /^70\.\d+$/);

  await type(page, "room", "3 kg");
  await type(page, "area, row 0", "wide");
  await shows(page, ".complaint:not(:empty)", /^area: .*\nroom: /);
  await press(page, "Restart");
  await holds(page, "room", "0");
  await holds(page, "area, row 0", "1");
  await shows(page, ".complaint:not(:empty)", "");
});

bothWays("an edit follows its row while others are erased, and is refused once it has gone", EDITED, async (page) => {
  await pause(page);
  // These leave the focus where it is.
  const drip = async () => {
    const before = await steps(page);
    for (const name of ["d drips", "Step"])
      await page.getByRole("button", { name, exact: true }).dispatchEvent("click");
    await until(() => steps(page), before + 1);
  };
  await field(page, "size, row 3").fill("7");
  await drip();
  await drip();
  await holds(page, "size, row 1", "7");
  await holds(page, "id, row 1", "3");
  await page.keyboard.press("Enter");
  await stepOnce(page);
  await reads(page, "largest", "7 m");
  await reads(page, "largest_id", "3");

  await field(page, "size, row 0").fill("9");
  await drip();
  await page.keyboard.press("Enter");
  await shows(page, ".complaint:not(:empty)", "size: the row has gone");
  await stepOnce(page);
  await reads(page, "largest", "7 m");
});

bothWays("a slider reaches both ends, and leaves a vector's other elements their controls", EDITED, async (page) => {
  const zoom = page.getByRole("slider", { name: "zoom" });
  for (const [key, shown] of [
    ["End", "100"],
    ["ArrowLeft", "99"],
    ["Home", "0.5"],
    ["ArrowRight", "1"],
  ]) {
    await zoom.press(key);
    await holds(page, "zoom", shown);
  }
  for (const [axis, text] of Object.entries({ x: "1", y: "2", z: "3" })) await type(page, `wind.${axis}`, text);
  await reads(page, "blowing", "1, 2, 3 m/s");
});
