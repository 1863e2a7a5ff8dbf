// What `lusine build` puts in a page. `compiler/src/gpu/plan.rs` defines the plan, and `panels/built.rs` the rest.

type PlanCommand =
  | { dispatch: number }
  | { swap: [number, number] }
  | { repeat: { count: number; body: PlanCommand[] } }
  | { while: { flag: number; tally: number; rounds: number; body: PlanCommand[] } };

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
  dispatches: { shader: number; buffers: number[]; arguments: number[]; workgroups: [number, number, number] }[];
  initial: number[];
  layout: {
    globals: number[];
    steps: number;
    failed_checks: number[];
    prepared_words: number[];
    tables: { count: number; columns: PlanColumn[] }[];
    history: PlanArray[];
  };
  start: PlanCommand[];
  prepare: PlanCommand[];
  strides: { steps: number; commands: PlanCommand[] }[];
  uneven: { survey: PlanCommand[]; flag: number; strides: Plan["strides"] } | null;
  limits: { binding_bytes: number; storage_bindings: number; workgroup_threads: number; workgroup_bytes: number };
}

/** The values of a shader's overrides. */
type Arithmetic = Record<string, boolean>;

interface Probe {
  source: string;
  inputs: number[];
  expected: number[];
  workgroups: number;
  candidates: Arithmetic[];
}

/** What the player needs to know of one word of state. `names` is the table of a relation. */
interface Slot {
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
  /** For each fault site, its problem, whose title is only the cause. */
  sites: Problem[];
  texts: string[];
  historySteps: number;
  /** A slot for each word of each global, and for each word of each table's rows. */
  globals: Slot[][];
  tables: { capacity: number; slots: Slot[] }[];
  /** The words of all globals, and the tables, in the order in which the digest takes them. */
  digested: { words: number[]; tables: number[] };
}
