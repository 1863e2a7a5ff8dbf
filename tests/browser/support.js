// What the browser tests share: one Chromium, the command, and ways to open a program's page and read it.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../..", import.meta.url));
const command = process.env.LUSINE ?? resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug/lusine");
const PATIENCE = 60_000;
const FLAGS = `--enable-unsafe-webgpu --enable-features=Vulkan --use-vulkan=swiftshader --use-angle=swiftshader
  --disable-accelerated-2d-canvas --disable-gpu-rasterization --disable-gpu-compositing
  --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync`;

/** The browser that a variable names, or else the first of these on the path, if any. */
export function findBrowser(variable, names) {
  const onPath = (name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name));
  const found = process.env[variable] ?? names.flatMap(onPath).find(existsSync);
  assert(found || process.env.LUSINE_REQUIRE_DEVICES !== "1", `no ${names[0]}, and LUSINE_REQUIRE_DEVICES=1`);
  return found;
}

const executablePath = findBrowser("CHROMIUM", ["chromium", "chromium-browser"]);

const scratch = mkdtempSync(join(tmpdir(), "lusine-browser-"));
let launching;
after(async () => {
  await (await launching)?.close();
  rmSync(scratch, { recursive: true });
});

/** A test that is given a new page, and fails if that page throws. */
export function browserTest(name, body, options = {}) {
  test(name, { skip: !executablePath && "no Chromium was found" }, async (context) => {
    launching ??= chromium.launch({ executablePath, args: FLAGS.split(/\s+/) });
    const page = await (await launching).newPage({ viewport: { width: 1100, height: 900 }, ...options });
    const errors = [];
    page.setDefaultTimeout(PATIENCE);
    page.on("pageerror", (error) => errors.push(error.stack));
    context.after(() => page.close());
    await body(page, context);
    assert.deepEqual(errors, []);
  });
}

/** Tests a program's page as `lusine run` serves it and as `lusine build` writes it. */
export function bothWays(name, file, body, options = {}) {
  for (const open of [served, built]) {
    browserTest(
      `${name} (${open.name})`,
      async (page, context) => {
        await page.goto((await open(file, context)).address);
        await started(page);
        await body(page);
      },
      options,
    );
  }
}

export function program(name) {
  return join(root, "tests/browser/programs", `${name}.lus`);
}

/** A file that holds this source until the tests end. */
export function written(name, source) {
  const file = join(mkdtempSync(join(scratch, "written-")), `${name}.lus`);
  writeFileSync(file, source);
  return file;
}

/** Runs the command. A failed check is no error here. */
export async function lusine(...words) {
  const ran = await promisify(execFile)(command, words).catch((error) =>
    error.code === 3 ? error : Promise.reject(error),
  );
  return ran.stdout;
}

/** Serves a copy of a program until the test ends. */
export async function served(file, context, ...options) {
  const copy = join(mkdtempSync(join(scratch, "served-")), basename(file));
  copyFileSync(file, copy);
  const server = spawn(command, ["run", copy, "--no-open", "--port", "0", ...options]);
  context.after(() => server.kill());
  let said = "";
  server.stderr.on("data", (text) => {
    said += text;
  });
  const [first] = await Promise.race([once(server.stdout, "data"), once(server, "close")]);
  assert.match(String(first), /^http:/, said);
  const edit = (from, to) => writeFileSync(copy, readFileSync(copy, "utf8").replace(from, to));
  return { address: String(first).trim(), edit, server, said: () => said };
}

export async function built(file, _context, ...options) {
  const folder = mkdtempSync(join(scratch, "built-"));
  await lusine("build", file, "-o", folder, ...options);
  return { address: pathToFileURL(join(folder, "index.html")).href, folder };
}

/** Waits for the first frame, or for the page to say why there is none. */
export async function started(page, selector = ".steps:not(:empty)") {
  const found = page.locator(`${selector}, #trouble`).first();
  await found.waitFor();
  assert.deepEqual(await page.locator("#trouble").allTextContents(), []);
  return found;
}

/** Waits until `read` gives `wanted`: a value, a pattern, or what a function accepts. */
export async function until(read, wanted) {
  const accepts = (found) =>
    wanted instanceof RegExp ? wanted.test(found) : typeof wanted === "function" ? wanted(found) : found === wanted;
  for (const deadline = Date.now() + PATIENCE; ; await sleep(25)) {
    const found = await read();
    if (accepts(found)) return found;
    assert(Date.now() < deadline, `wanted ${wanted}, but found ${found}`);
  }
}

export const shows = (page, selector, wanted) =>
  until(async () => (await page.locator(selector).allTextContents()).join("\n"), wanted);
export const reads = (page, label, wanted) =>
  shows(page, `:is(.value, .lamp):has(.label:text-is("${label}")) :is(.reading, .light)`, (text) =>
    typeof wanted === "function" ? wanted(text.trim()) : text.trim() === wanted,
  );
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const steps = async (page) => Number((await page.locator(".steps").textContent()).replace(/\D/g, ""));

export async function type(page, name, text) {
  await field(page, name).fill(text);
  await field(page, name).press("Enter");
}

export async function pause(page) {
  await press(page, "Pause");
  await shows(page, ".rate", "paused");
}

/** Takes one step, and waits until the page shows it. */
export async function stepOnce(page) {
  const before = await steps(page);
  await press(page, "Step");
  await until(() => steps(page), before + 1);
}

export const field = (page, name) => page.getByRole("textbox", { name, exact: true });
export const holds = (page, name, wanted) => until(() => field(page, name).inputValue(), wanted);
export const figure = (page, title) => page.locator(`figure:has(.title:text-is("${title}"))`);

/** Hovers over a figure, at shares of its width and height, and waits for its readout. */
export async function hover(page, title, [across, down], wanted) {
  const canvas = figure(page, title).locator("canvas");
  const { width, height } = await canvas.boundingBox();
  await canvas.hover({ position: { x: across * width, y: down * height } });
  return until(() => figure(page, title).locator(".readout").innerText(), wanted);
}

export async function referenceDigest(file, count, ...options) {
  const words = ["--steps", String(count), "--backend", "reference", "--json", "--digest"];
  return JSON.parse(await lusine("run", file, ...words, ...options)).digest;
}

/** Whether the built page's digest after some steps is the reference's. */
export async function compareDigests(page, file, count, ...options) {
  const [{ address }, wanted] = await Promise.all([
    built(file, null, ...options),
    referenceDigest(file, count, ...options),
  ]);
  await page.goto(`${address}?steps=${count}`);
  const shown = await started(page, ".digest code, .notices .notice");
  assert.equal(await shown.textContent(), wanted);
  assert.equal(await steps(page), count);
}
