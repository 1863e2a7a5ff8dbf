// Doubles in a built page, which works them out in integers.

import { join } from "node:path";
import { browserTest, compareDigests, program, root } from "./support.js";

browserTest("every operation on doubles gives the reference's bits", (page) =>
  compareDigests(page, join(root, "runtime/src/cpu/tests/doubles.lus"), 1),
);

browserTest("first and second derivatives of doubles give the reference's bits", (page) =>
  compareDigests(page, program("chain"), 20),
);
