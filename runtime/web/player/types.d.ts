// What `lusine build` puts in a page. `compiler/src/gpu/plan.rs` defines the plan, and `panels/built.rs` the rest.

type PlanCommand =
  | { dispatch: number }
  | { swap: [number, number] }
  | { repeat: { count: number; body: PlanCommand[] } }
  | { while: { flag: number; tally: number; rounds: number; steady: boolean; body: PlanCommand[] } };

/** Consecutive words of one buffer. */
interface PlanArray {
  buffer: number;
  offset: number;
}

interface PlanColumn extends PlanArray {
  prepared: boolean;
  initial: { rows: number[] } | { fill: { word: number; rows: number } };
}

interface Plan {
  buffers: { label: string; words: number }[];
  shaders: { name: string; writes: boolean[] }[];
  dispatches: {
    shader: number;
    buffers: number[];
    arguments: number[];
    workgroups: [number, number, number];
    guards: number[];
  }[];
  initial: number[];
  layout: {
    globals: number[];
    steps: number;
    failed_checks: number[];
    prepared_words: number[];
    tables: { count: number; columns: PlanColumn[]; watched: PlanArray[] }[];
    history: PlanArray[];
  };
  start: PlanCommand[];
  prepare: PlanCommand[];
  /** Works out the expressions that widgets show. */
  test: PlanCommand[];
  strides: { steps: number; commands: PlanCommand[] }[];
  uneven: { survey: PlanCommand[]; flag: number; strides: Plan["strides"] } | null;
  limits: { binding_bytes: number; storage_bindings: number; workgroup_threads: number; workgroup_bytes: number };
}

/** A stretch of 2³¹ steps, with the checks that had failed before it. */
interface Era {
  firstStep: number;
  failed: (number | null)[];
  /** Whether the run stopped as it began. */
  isLast: boolean;
}

/** The values of a shader's overrides. */
type Arithmetic = Record<string, boolean>;

interface Probe {
  source: string;
  inputs: number[];
  expected: number[];
  trials: string[];
  workgroups: number;
  candidates: Arithmetic[];
}

/** What the player needs to know of one word of state. `names` is the table of a relation. */
interface Slot {
  /** Only the high word of a double is a `double`. The low one is an `integer`, and is never cleaned. */
  kind: Scalar["kind"];
  host: boolean;
  names: number | null;
}

interface Built {
  description: Description;
  plan: Plan;
  /** The WGSL of each of the plan's shaders, and the rough cost of each of its dispatches. */
  shaders: string[];
  costs: number[];
  probe: Probe;
  reduce: string;
  fence: string;
  /** For each fault site, its problem, whose title is only the cause. */
  sites: Problem[];
  /** The problem that ends the run at 2³¹ steps, if `main` can read `lusine.step`. */
  stepOverflow: Problem | null;
  texts: string[];
  historySteps: number;
  /** A slot for each word of each global, and for each word of each table's rows. */
  globals: Slot[][];
  tables: { capacity: number; slots: Slot[] }[];
  /** The words of all globals, and the tables with the words of their rows, in the order in which the digest takes them. */
  digested: { words: number[]; tables: { table: number; words: number[] }[] };
}
