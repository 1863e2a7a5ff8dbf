// The page, driven as a reader would drive it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import {
  bothWays,
  browserTest,
  built,
  compareDigests,
  figure,
  hover,
  pause,
  press,
  program,
  reads,
  root,
  served,
  shows,
  started,
  steps,
  type,
  until,
} from "./support.js";

bothWays("widgets show and write state", program("widgets"), async (page) => {
  await reads(page, "speed", "10 m/s");
  await shows(page, ".strip", "✓ The check “slow” holds");

  // Text from the program is never markup.
  await shows(page, "header p", /A <b>comment<\/b> is text\.\s+A second paragraph/);
  await shows(page, "header pre", "lusine run \\\n  widgets.lus");
  await reads(page, "<u>kelvin</u>", "293.15 K");
  assert.equal(await page.getByRole("textbox", { name: "caption" }).inputValue(), "<i>plain</i>");
  assert.equal(await page.locator("main :is(b, i, u, tin)").count(), 0);

  await page.getByRole("slider", { name: "wind" }).fill("72");
  await reads(page, "speed", "20 m/s");
  await page.getByRole("slider", { name: "wind" }).press("Home");
  await reads(page, "speed", "0 m/s");
  await type(page, "wind", "300 cm/s");
  await reads(page, "speed", "3 m/s");
  await type(page, "wind", "3 kg");
  await shows(page, ".complaint:not(:empty)", "settings.speed: kg does not convert to km/h");
  await type(page, "warmth", "212 °F");
  await reads(page, "<u>kelvin</u>", "373.15 K");
  await page.getByRole("combobox", { name: "sky" }).selectOption("stormy");
  await reads(page, "stormy", "● true");

  await reads(page, "first density", "7874 kg/m³");
  await type(page, "density, row 0", "8000 kg/m3");
  await reads(page, "first density", "8000 kg/m³");
  await type(page, "metal, row 0", "gold");
  await shows(page, ".rows .complaint:not(:empty)", "metal: metals has no row “gold”");
  await type(page, "metal, row 0", "<tin>");
  await reads(page, "first density", "7265 kg/m³");
  await figure(page, "beads").getByRole("button", { name: "Next rows" }).click();
  await until(() => page.getByRole("textbox", { name: "mass, row 13" }).inputValue(), "3.5");
  await hover(page, "masses", [0.5, 0.5], /^4 to 5 g\n6 rows$/);

  await pause(page);
  const before = await steps(page);
  await press(page, "Kick");
  await press(page, "Step");
  await press(page, "Step");
  await until(() => steps(page), before + 2);
  await reads(page, "kicks", "1");

  // A failed check stays failed, and a restart clears it but keeps the settings.
  await type(page, "wind", "200 m/s");
  await press(page, "Step");
  await type(page, "wind", "5 m/s");
  await press(page, "Step");
  await reads(page, "speed", "5 m/s");
  await shows(page, ".strip[data-state=failed]", `✕ Failed: “slow” at step ${before + 2}`);
  await press(page, "Restart");
  await until(() => steps(page), 0);
  await press(page, "Step");
  await reads(page, "first density", "7874 kg/m³");
  await reads(page, "speed", "5 m/s");
  await shows(page, ".strip[data-state=holding]", /holds/);
});

bothWays("a series has every step at full pace, and a fault shows its line", program("widgets"), async (page) => {
  await page.getByRole("combobox", { name: "Pace" }).selectOption("as fast as possible");
  await until(
    () => steps(page),
    (count) => count > 2500,
  );
  await shows(page, ".rate", /^[\d,]+ steps\/s$/);
  await pause(page);
  const last = await steps(page);
  for (const across of [0.01, 0.3, 0.6, 0.99]) {
    const [, step, counted] = (await hover(page, "counted", [across, 0.5], /^step/)).match(
      /^step (\d+)\ncounted: (\d+)$/,
    );
    assert.equal(counted, step);
    if (across === 0.01) assert.equal(Number(step), last - 1999);
  }

  await type(page, "divisor", "0");
  await press(page, "Run");
  await shows(page, ".notice strong", `Stopped at step ${last}: an integer was divided by zero`);
  await shows(page, ".notice pre", /^widgets\.lus:\d+:\d+\n.*settings\.stride \/ settings\.divisor;$/);
  await shows(page, ".line.faulted", /settings\.divisor/);
});

bothWays("a click makes a wave", program("ripples"), async (page) => {
  await pause(page);
  await reads(page, "highest", "0 cm");
  const cell = (await hover(page, "cells.height", [0.3, 0.3], /: 0 cm$/)).match(/^cell (\d+), (\d+)/).slice(1);
  assert(cell[0] < 24 && cell[1] > 16, "x runs right and y up");
  await page.mouse.down();
  await page.mouse.up();
  await page.mouse.move(0, 0, { steps: 5 });
  await press(page, "Step");
  await reads(page, "clicks", "1");
  await reads(
    page,
    "clicked",
    (text) => String(text.split(",").map((part) => Math.floor(Number.parseFloat(part) / 0.05))) === String(cell),
  );
  await hover(page, "cells.height", [0.3, 0.3], /: 1\.\d+ cm$/);
  await press(page, "Run");
  await hover(page, "cells.height", [0.5, 0.5], (text) => Math.abs(Number(text.match(/: (\S+) cm/)?.[1])) > 0.05);
  await reads(page, "clicks", "1");
  await figure(page, "cells.height").locator("canvas").press("Enter");
  await reads(page, "clicks", "2");
});

bothWays("fields zoom and fit their colours, and large tables are reduced", program("fields"), async (page) => {
  await pause(page);
  const land = figure(page, "land.height");
  const ticks = async () => (await land.locator(".bar span").allTextContents()).map(Number);
  await until(ticks, (found) => found.at(-1) === 40);
  await until(() => land.locator(".nan").textContent(), "nan");
  const { width, height } = await land.locator("canvas").boundingBox();
  await land.locator("canvas").click({ position: { x: width / 4, y: height / 2 } });
  await page.mouse.wheel(0, -600);
  await land.getByRole("button", { name: "Fit colours" }).click();
  await until(ticks, (found) => found.at(-1) > 0.01 && found.at(-1) < 0.05);

  await hover(page, "land.kind", [0.8, 0.3], /land\.kind: rock$/);
  const [, x, y, z, warmth] = (await hover(page, "block.warmth", [0.5, 0.5], /°C/))
    .match(/(\d), (\d), (\d)\n.*: (\S+)/)
    .map(Number);
  assert(z === 4 && Math.abs(warmth - (x + 8 * y + 64 * z) / 10) < 0.001);
  await hover(page, "dust.position", [0.5, 0.5], /^row \d{5}: /);
  await hover(page, "dust.ring", [0.5, 0.5], /^\d\.5 to \d\.5\s+14,000 rows$/);
});

browserTest("a solid scene turns, and goes back", async (page, context) => {
  await page.goto((await served(program("widgets"), context)).address);
  await started(page);
  const scene = page.locator(".scene");
  const picture = () => scene.locator("canvas").evaluate((canvas) => canvas.toDataURL());
  await until(() => scene.locator(".bar").textContent(), "0246810");
  const before = await picture();
  await scene.locator("canvas").dragTo(scene.locator("canvas"), { targetPosition: { x: 20, y: 20 } });
  await until(async () => (await picture()) === before, false);
  await scene.getByRole("button", { name: "Show all" }).click();
  await until(async () => (await picture()) === before, true);
});

browserTest("saving reloads, and an error leaves the old program running", async (page, context) => {
  const { address, edit, server } = await served(program("widgets"), context);
  await page.goto(address);
  await started(page);
  await type(page, "wind", "7 m/s");
  await press(page, "Kick");
  await reads(page, "kicks", "1");

  edit("law.speed = settings.speed;", "law.speed = 2 kg * settings.speed;");
  await shows(page, ".notice pre", /widgets\.lus:\d+:\d+/);
  const before = await steps(page);
  await until(
    () => steps(page),
    (count) => count > before + 2,
  );

  edit("2 kg *", "2 *");
  await reads(page, "speed", "14 m/s");
  await reads(page, "kicks", "1");
  await shows(page, ".notice", "");
  assert((await steps(page)) > before);

  server.kill();
  await shows(page, "#trouble strong", "Not connected");
});

browserTest("a built page gives the reference's digest", async (page) => {
  await compareDigests(page, program("widgets"), 37);
  await compareDigests(page, join(root, "examples/mixture_density.lus"), 5);
  for (const name of ["snow", "argon"]) {
    await compareDigests(page, join(root, `examples/${name}.lus`), 2, "--define", "detail=1");
  }
  await compareDigests(page, join(root, "tests/programs/sending/rows_send_along_paths_and_as_they_go.lus"), 2);
});

browserTest("a built page tiles stencils to the reference's digest", async (page) => {
  for (const name of ["tiles_meet_sides_that_differ", "tiles_in_one_dimension_meet_every_boundary"]) {
    await compareDigests(page, join(root, `tests/programs/lattices/${name}.lus`), 9);
  }
});

browserTest("a built page plays loops of passes to the reference's digest", async (page) => {
  for (const name of [
    "a_solver_stops_when_it_has_converged",
    "a_loop_around_a_loop_keeps_its_columns_in_place",
    "a_course_that_depends_on_no_state_is_worked_out_ahead",
  ]) {
    await compareDigests(page, join(root, `tests/programs/loops/${name}.lus`), 3);
  }
});

bothWays("a step that never ends can be paused and restarted", program("endless"), async (page) => {
  await press(page, "Stick");
  await until(async () => {
    const before = await steps(page);
    await page.waitForTimeout(500);
    return (await steps(page)) === before;
  }, true);
  await press(page, "Pause");
  await shows(page, ".rate", "pausing");
  await press(page, "Restart");
  await shows(page, ".rate", "paused");
  assert.equal(await steps(page), 0);
});

/** The address of a built page whose count of steps starts three short of 2³¹. */
async function nearStepOverflow(file) {
  const { address, folder } = await built(file);
  const index = join(folder, "index.html");
  const moveOn = (_, start, json) => {
    const held = JSON.parse(json);
    held.plan.initial[held.plan.layout.steps] = 2 ** 31 - 3;
    return start + JSON.stringify(held).replaceAll("<", "\\u003c");
  };
  writeFileSync(index, readFileSync(index, "utf8").replace(/(id="built">)([^<]*)/, moveOn));
  return address;
}

browserTest("a built page counts past 2³¹ steps, unless its program reads the count", async (page) => {
  await page.goto(`${await nearStepOverflow(program("endless"))}?steps=6`);
  await started(page, ".digest");
  assert.equal(await steps(page), 2 ** 31 + 3);
  await shows(page, ".strip", /“early” at step 2,?147,?483,?647.*“later” at step 2,?147,?483,?649/);
  await page.goto(`${await nearStepOverflow(program("stamped"))}?steps=6`);
  await shows(page, ".notice", /Stopped at step 2147483648: `lusine.step` was read/);
});

browserTest("a built page notices a submission that did not end", async (page) => {
  await page.goto((await built(program("endless"))).address);
  await started(page);
  await page.evaluate(() => {
    const { dispatchWorkgroups } = GPUComputePassEncoder.prototype;
    // From the next dispatch to the end of the task that submits it.
    GPUComputePassEncoder.prototype.dispatchWorkgroups = () => {
      setTimeout(() => Object.assign(GPUComputePassEncoder.prototype, { dispatchWorkgroups }));
    };
  });
  await shows(page, "#trouble", /stopped the GPU in the middle of a step/);
});

browserTest("the browser accepts the shaders of every example and workload", async (page) => {
  const filesIn = (folder, ending) =>
    readdirSync(folder).flatMap((name) => (name.endsWith(ending) ? [join(folder, name)] : []));
  const programs = ["examples", "benches/workloads"].flatMap((folder) => filesIn(join(root, folder), ".lus"));
  const shaders = [];
  for (const file of programs.filter((file) => readFileSync(file, "utf8").includes("void main()"))) {
    const { folder } = await built(file);
    shaders.push(...filesIn(folder, ".wgsl").map((shader) => [file, readFileSync(shader, "utf8")]));
  }
  assert(shaders.length > 0);
  await page.goto(`${(await built(program("ripples"))).address}?steps=0`);
  const refusals = await page.evaluate(async (shaders) => {
    const device = await (await navigator.gpu.requestAdapter()).requestDevice();
    const check = async ([file, code]) => {
      const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
      return messages.filter(({ type }) => type === "error").map(({ message }) => `${file}: ${message}`);
    };
    return (await Promise.all(shaders.map(check))).flat();
  }, shaders);
  assert.deepEqual(refusals, []);
});

browserTest("a built page runs from a static host, and asks it for nothing more", async (page, context) => {
  const { folder } = await built(program("ripples"));
  const host = createServer((_, response) =>
    response.setHeader("Content-Type", "text/html").end(readFileSync(join(folder, "index.html"))),
  );
  await once(host.listen(0, "127.0.0.1"), "listening");
  context.after(() => host.close().closeAllConnections());
  const address = `http://127.0.0.1:${host.address().port}/some/folder/?steps=3`;
  const asked = [];
  page.on("request", (request) => request.url().startsWith("data:") || asked.push(request.url()));
  await page.goto(address);
  await started(page, ".digest");
  assert.deepEqual(asked, [address]);
});

browserTest("a built page says when there is no WebGPU, or too small a device", async (page) => {
  const { address } = await built(program("ripples"));
  await page.addInitScript(() => {
    const small = { requestAdapter: async () => ({ limits: { maxStorageBufferBindingSize: 16 } }) };
    Object.defineProperty(navigator, "gpu", { value: location.search ? small : undefined });
  });
  await page.goto(address);
  await shows(page, "#trouble", /through WebGPU\. This browser has none/);
  await page.goto(`${address}?small`);
  await shows(page, "#trouble", /too small: it allows 16 bytes in one buffer/);
});

browserTest(
  "nothing is wider than a phone",
  async (page, context) => {
    await page.goto((await served(program("widgets"), context)).address);
    await started(page);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  },
  { viewport: { width: 360, height: 740 }, colorScheme: "dark" },
);
