// Doubles in a built page, which works them out in integers.

import { join } from "node:path";
import { browserTest, compareDigests, root } from "./support.js";

browserTest("every operation on doubles gives the reference's bits", (page) =>
  compareDigests(page, join(root, "runtime/src/cpu/tests/doubles.lus"), 1),
);
