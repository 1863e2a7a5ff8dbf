// Keys and the pointer.

import assert from "node:assert/strict";
import {
  bothWays,
  browserTest,
  built,
  field,
  figure,
  holds,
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
  until,
} from "./support.js";

const STEERED = program("steered");

/** The point of the window at shares of the picture's width and height. */
async function spot(page, across, down) {
  const { x, y, width, height } = await figure(page, "cells.paint").locator(".surface").boundingBox();
  return [x + across * width, y + down * height];
}

async function stepTimes(page, count) {
  for (let step = 0; step < count; step++) await stepOnce(page);
}

const reading = (page, label) => reads(page, label, () => true);

bothWays("a key is true while it is held, and for at least one step", STEERED, async (page) => {
  await pause(page);
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("Space");
  await stepTimes(page, 2);
  await reads(page, "lefts", "1");
  await reads(page, "jumps", "1");
  await shows(page, ".rate", "paused");

  await page.keyboard.down("a");
  await page.keyboard.press("ArrowLeft");
  await stepTimes(page, 2);
  await reads(page, "lefts", "3");
  await press(page, "Restart");
  await until(() => steps(page), 0);
  await stepTimes(page, 2);
  await reads(page, "lefts", "2");
  await page.keyboard.up("a");
  await field(page, "gain").press("a");
  await holds(page, "gain", /a/);
  await stepOnce(page);
  await reads(page, "left", "○ false");

  await page.getByRole("button", { name: "port" }).click();
  await stepTimes(page, 2);
  await reads(page, "lefts", "3");
});

bothWays("clicks and strokes between two steps all arrive, where they were made", STEERED, async (page) => {
  await pause(page);
  const [start, end, away] = [await spot(page, 0.45, 0.7), await spot(page, 0.6, 0.2), await spot(page, 0.5, 0.5)];
  const stroke = async (between) => {
    await page.mouse.move(...start);
    await page.mouse.down();
    await between();
    await page.mouse.move(...end, { steps: 4 });
    await page.mouse.up();
    await page.mouse.move(...away);
  };
  await press(page, "Run");
  await stroke(() => reads(page, "down", "● true"));
  await reads(page, "down", "○ false");
  await pause(page);
  const [clicked, drawn] = [await reading(page, "clicked"), Number.parseFloat(await reading(page, "drawn"))];
  assert(drawn > 4, drawn);

  await page.mouse.click(...end, { button: "right" });
  await page.mouse.click(...away);
  await stroke(() => {});
  await stepTimes(page, 8);
  await reads(page, "clicks", "3");
  await reads(page, "second_clicks", "1");
  await reads(page, "clicked", clicked.trim());
  await reads(page, "drawn", (text) => Math.abs(Number.parseFloat(text) - drawn) < 0.01);
  await reads(page, "down", "○ false");
});

browserTest("another page moves no click, and a page that leaves lets go", async (page, context) => {
  const { address, edit } = await served(STEERED, context);
  const other = await page.context().browser().newPage({ viewport: page.viewportSize() });
  context.after(() => other.close());
  for (const each of [page, other]) await each.goto(address).then(() => started(each));
  await pause(page);
  await page.mouse.click(...(await spot(page, 0.5, 0.8)));
  await other.mouse.move(...(await spot(other, 0.5, 0.1)), { steps: 3 });
  await press(page, "Run");
  await reads(page, "clicks", "1");
  await reads(page, "clicked", (text) => /, [01]$/.test(text));

  await other.mouse.down();
  await other.keyboard.down("a");
  await reads(page, "down", "● true");
  await reads(page, "left", "● true");
  await other.reload();
  await reads(page, "down", "○ false");
  await reads(page, "left", "○ false");

  await page.mouse.move(...(await spot(page, 0.5, 0.5)));
  await page.mouse.down();
  await reads(page, "down", "● true");
  edit('"port"', '"larboard"');
  await page.getByRole("button", { name: "larboard" }).waitFor();
  await reads(page, "down", "○ false");
});

bothWays(
  "a finger that scrolls presses nothing, and one that taps or sets off sideways does",
  STEERED,
  async (page) => {
    const screen = await page.context().newCDPSession(page);
    const swipe = async (across, down) => {
      await page.evaluate(() => scrollTo(0, 0));
      const [x, y] = await spot(page, 0.4, 0.6);
      const at = (share) => [{ x: x + share * across, y: y + share * down }];
      const touch = (type, touchPoints) => screen.send("Input.dispatchTouchEvent", { type, touchPoints });
      await Promise.all([touch("touchStart", at(0)), touch("touchMove", at(0.3)), touch("touchMove", at(1))]);
      await touch("touchEnd", []);
    };
    await page.touchscreen.tap(...(await spot(page, 0.5, 0.5)));
    await reads(page, "clicks", "1");
    await swipe(90, 0);
    await reads(page, "clicks", "2");
    await reads(page, "drawn", (text) => Number.parseFloat(text) > 2);
    await swipe(0, -120);
    await until(() => page.evaluate(() => scrollY > 0), true);
    const before = await steps(page);
    await until(
      () => steps(page),
      (count) => count > before + 12,
    );
    await reads(page, "clicks", "2");
  },
  { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true },
);

browserTest("nothing that the reader does changes or erases a built page's digest", async (page) => {
  const count = "1500";
  const { digest } = JSON.parse(
    await lusine("run", STEERED, "--steps", count, "--backend", "cpu", "--json", "--digest"),
  );
  await page.goto(`${(await built(STEERED)).address}?steps=${count}`);
  await started(page);
  const meddle = async (round) => {
    await page.mouse.click(...(await spot(page, 0.4 + (round % 9) / 50, 0.5)));
    await page.keyboard.press("a");
  };
  for (let round = 0; (await page.locator(".digest").count()) === 0; round++) await meddle(round);
  await meddle(4);
  await page.getByRole("combobox", { name: "Pace" }).selectOption("5 a second");
  await page.waitForTimeout(300);
  assert.equal(await page.locator(".digest code").textContent(), digest);
  await stepOnce(page);
  await shows(page, ".digest", "");
});
