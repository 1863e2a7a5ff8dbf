// Charts, by the colours of their pixels and by their readouts.

import assert from "node:assert/strict";
import { bothWays, browserTest, figure, hover, program, reads, served, started, until } from "./support.js";

const MIDDLE = [0.5, 0.5];
const canvasOf = (page, title) => figure(page, title).locator("canvas");

/** Waits until the channels that are strong at shares of a chart's width and height are these, such as "rb". */
function paints(page, title, [across, down], wanted) {
  const read = (canvas, [x, y]) => [
    ...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data,
  ];
  const strong = (pixel) => [..."rgb"].filter((_, channel) => (pixel[channel] * pixel[3]) / 255 > 30).join("");
  return until(async () => strong(await canvasOf(page, title).evaluate(read, [across, down])), wanted);
}

/** The share of a flat chart's canvas at which lie these shares of its axes, if they fill it. */
async function inAxes(page, title, [across, up]) {
  const { width, height } = await canvasOf(page, title).boundingBox();
  return [(52 + across * (width - 62)) / width, (24 + (1 - up) * (height - 62)) / height];
}

/** Keeps the texts that each canvas last drew. */
function noteTexts() {
  const { fillText, reset } = CanvasRenderingContext2D.prototype;
  Object.assign(CanvasRenderingContext2D.prototype, {
    reset() {
      this.canvas.texts = [];
      reset.call(this);
    },
    fillText(text, ...place) {
      this.canvas.texts?.push(text);
      fillText.call(this, text, ...place);
    },
  });
}

const labels = (page, title, wanted) =>
  until(() => canvasOf(page, title).evaluate((canvas) => canvas.texts?.join("|") ?? ""), wanted);

bothWays("each kind of layer is drawn, hides what is behind it, and is read", program("drawing"), async (page) => {
  await page.addInitScript(noteTexts);
  await page.reload();
  await reads(page, "hottest", "● true");
  await reads(page, "missing", "nan Hz");

  // A ball lies under the ground, one in a cloud, and one where a level surface will be.
  await paints(page, "ground", MIDDLE, "g");
  await paints(page, "cloud", MIDDLE, "rb");
  await paints(page, "level", MIDDLE, "r");
  await hover(page, "ground", MIDDLE, "cell 4, 4\nland.height: 1 m");
  await page.mouse.down();
  await page.mouse.up();
  await reads(page, "pointed", "9, 9");
  await page.getByRole("checkbox", { name: "wide" }).check();
  await paints(page, "ground", MIDDLE, "gb");
  await paints(page, "level", MIDDLE, "b");

  await hover(page, "mesh", await inAxes(page, "mesh", [0.1, 0.8]), /^face 0\ncorner 3: 0 m, 1 m\nfaces.stress: 3 Pa$/);
  await hover(page, "mesh", await inAxes(page, "mesh", [0.85, 0.1]), /^face 1\ncorner 4: .*\nfaces.stress: 7 Pa$/);
  await paints(page, "mesh", await inAxes(page, "mesh", [0.9, 0.9]), "");

  const [, y, z, index] = (await hover(page, "slice", [0.55, 0.4], /^cell 3, /)).match(/3, (\d+), (\d+)\n.*: (\d+)/);
  assert.equal(Number(index), 3 + 8 * y + 80 * z);
  await labels(page, "slice", /\|y \(µm\)\|z \(µm\)$/);
  await labels(page, "cloud", "x 16 µm|y 20 µm|z 24 µm");

  await hover(page, "wind", await inAxes(page, "wind", MIDDLE), /: 2 m\/s, 0 m\/s$/);
  await labels(page, "power", /^1\|10\|100\|1000\|10000\|/);
  await hover(page, "power", await inAxes(page, "power", MIDDLE), "row 1\nbands.frequency: 10 Hz\npower: 100 W");

  // A picture's own colours are not read out.
  await paints(page, "picture", MIDDLE, "g");
  await canvasOf(page, "picture").hover();
  await hover(page, "slice", MIDDLE, /^cell/);
  assert.equal(await figure(page, "picture").locator(".readout").textContent(), "");

  await figure(page, "mesh").getByRole("button", { name: "Full screen" }).click();
  await until(
    async () => (await canvasOf(page, "mesh").boundingBox()).height,
    (height) => height > 700,
  );
});

browserTest(
  "clear points hide nothing, and a view neither misleads nor moves under the mouse",
  async (page, context) => {
    await page.goto((await served(program("views"), context)).address);
    await started(page);
    await paints(page, "fog", MIDDLE, "r");
    await hover(page, "fog", MIDDLE, /^row 0: /);

    // From straight above, the top of the tower is what is read and clicked.
    for (let press = 0; press < 9; press++) await canvasOf(page, "tower").press("ArrowUp");
    await hover(page, "tower", [0.501, 0.5], /^row 2: /);
    await page.mouse.down();
    await page.mouse.up();
    const near = (wanted, within) => (text) => Math.abs(Number.parseFloat(text) - wanted) < within;
    await reads(page, "hand", near(2.25, 0.05));
    await canvasOf(page, "tower").click({ position: { x: 20, y: 20 } });
    await reads(page, "hand", near(1, 0.2));

    const { x, y, width, height } = await canvasOf(page, "pair")
      .scrollIntoViewIfNeeded()
      .then(() => canvasOf(page, "pair").boundingBox());
    const [across, down] = await inAxes(page, "pair", [0.75, 0.5]);
    await page.mouse.move(x + across * width, y + down * height);
    await page.mouse.down();
    await reads(page, "spread", "10 m");
    await page.mouse.move(x + (1 - across) * width, y + down * height);
    await reads(page, "mouse", (text) => Number.parseFloat(text) < 0);
    await reads(page, "mouse", near(-1, 0.7));
    await page.mouse.up();
    await until(
      async () => {
        await page.mouse.move(x + across * width + Math.random(), y + down * height);
        return Number.parseFloat(await page.locator('.value:has(.label:text-is("mouse")) .number').textContent());
      },
      (position) => position > 4,
    );
  },
);
