// Pages in Firefox, whose WebGPU shares no shader compiler with Chromium's. Playwright cannot drive an ordinary Firefox.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { launch } from "puppeteer-core";
import { built, findBrowser, program, referenceDigest, root, served, until } from "./support.js";

const executablePath = findBrowser("FIREFOX", ["firefox-esr", "firefox"]);
// On Linux, Firefox has WebGPU switched off, and refuses Mesa's software device. With no display, WebGL needs EGL.
const extraPrefsFirefox = {
  "dom.webgpu.enabled": true,
  "gfx.webgpu.ignore-blocklist": true,
  "webgl.force-enabled": true,
  "gfx.x11-egl.force-enabled": true,
};
const env = { ...process.env, EGL_PLATFORM: "surfaceless", MOZ_WEBGL_FORCE_EGL: "1" };

let launching;
after(async () => (await launching)?.close());

/** A test that is given a new page, and fails if that page throws. */
function firefoxTest(name, body) {
  test(name, { skip: !executablePath && "no Firefox was found" }, async (context) => {
    launching ??= launch({ browser: "firefox", executablePath, extraPrefsFirefox, env });
    const page = await (await launching).newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    context.after(() => page.close());
    await body(page, context);
    assert.deepEqual(errors, []);
  });
}

const textOf = (page, selector) => page.$$eval(selector, (found) => found.map((it) => it.textContent).join("\n"));

for (const [file, count, ...options] of [
  ["examples/pond.lus", 20, "--define", "detail=1"],
  ["examples/sparks.lus", 20, "--define", "detail=1"],
  ["runtime/src/cpu/tests/arithmetic.lus", 1],
  ["runtime/src/cpu/tests/doubles.lus", 1],
  ["tests/programs/loops/a_solver_stops_when_it_has_converged.lus", 3],
]) {
  firefoxTest(`Firefox gives the reference's digest of ${file}`, async (page) => {
    const path = join(root, file);
    const [{ address }, wanted] = await Promise.all([
      built(path, null, ...options),
      referenceDigest(path, count, ...options),
    ]);
    await page.goto(`${address}?steps=${count}`);
    assert.equal(await until(() => textOf(page, ".digest code, #trouble"), /./), wanted);
  });
}

for (const open of [served, built]) {
  firefoxTest(`Firefox runs a page and shows its values (${open.name})`, async (page, context) => {
    await page.goto((await open(program("coins"), context)).address);
    await until(() => textOf(page, ".value .reading, #trouble"), /^57 kg$/m);
  });
}
