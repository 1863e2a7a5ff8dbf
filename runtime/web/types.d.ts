// What the page is told about a program, and how it talks to a source of values. `runtime/src/panels/` is the other
// side: `description.rs` and `protocol.rs` define the same shapes.

/** A number `x` in this unit is `x * scale + offset` in coherent SI. */
interface Unit {
  name: string;
  scale: number;
  offset: number;
  dimension: Record<string, number>;
}

/** A double is two words, the low one first. */
type Measure = { kind: "float" | "double"; unit: Unit };
type Scalar =
  | { kind: "bool" | "integer" | "text" }
  | Measure
  | { kind: "enum"; members: string[] }
  | { kind: "relation"; table: number };

/** One word of each row of `table`, reached through the relations at the offsets `through`. */
interface Column {
  table: number;
  through: number[];
  offset: number;
}

/** A scalar, vector or matrix: among the words of all globals, in a table's rows, or given outright as `words`. */
interface Place {
  name: string;
  scalar: Scalar;
  shape: number[];
  offset: number;
  table: number | null;
  through: number[];
  words: number[] | null;
}

interface Table {
  name: string;
  host: boolean;
  /** A lattice's cells along each axis; empty for a table. */
  size: number[];
  spacing: number;
  key: Place | null;
  /** Where, among the words of all globals, a relation follows the row being edited, if rows can move. */
  pin: number | null;
}

interface Limits {
  low?: Place | null;
  high?: Place | null;
}

/** The places of a curve lie among the words of a step's history. */
interface Curve {
  label: string;
  quantity: Place;
  against: Place | null;
  steps: number;
}

/** Each place is there if the widget has that field, and was given it. Only lines have no `quantity`. */
interface LayerDescription extends Limits {
  kind: "field" | "points" | "lines" | "surface" | "mesh" | "volume" | "arrows" | "plot";
  label: string;
  quantity: Place;
  from?: Place;
  to?: Place;
  against?: Place;
  colour?: Place;
  opacity?: Place;
  radius?: Place;
  scale?: Place;
  level?: Place;
  slice?: Place;
  /** The axis that it is sliced along, from 0 for x. */
  axis: number | null;
  corners: Place[];
}

interface SceneDescription {
  kind: "scene";
  label: string;
  layers: LayerDescription[];
  /** Where a `lusine.pointer` starts among the words of all globals. */
  pointer: number | null;
  up: number | null;
  /** Whether x and y are logarithmic. */
  log: boolean[];
  /** Floats and vectors that together are the low corner and then the high one, or none. */
  bounds: Place[];
}

type SeriesDescription = { kind: "series"; label: string; curves: Curve[] };
type HistogramDescription = { kind: "histogram"; label: string; quantity: Place; bins: number } & Limits;
type RowsDescription = { kind: "rows"; label: string; table: number; columns: Place[] };
type SliderDescription = { kind: "slider"; label: string; quantity: Place; low: Place; high: Place };
type KeyDescription = { kind: "key"; label: string; quantity: Place; key: string };
type PlainDescription = { kind: "value" | "entry" | "button"; label: string; quantity: Place };
type WidgetDescription =
  | SceneDescription
  | SeriesDescription
  | HistogramDescription
  | RowsDescription
  | SliderDescription
  | KeyDescription
  | PlainDescription;

/** The units that may be typed. The first of a name hides the others. */
interface Vocabulary {
  names: Unit[];
  words: Unit[];
  /** Each prefix's name, symbol and power of ten, and the words that may follow a symbol. */
  prefixes: [string | null, string, number][];
  afterSymbols: string[];
}

interface Description {
  /** Changes when the program is compiled again. */
  edition: number;
  name: string;
  /** The back end and device, in words. */
  engine: string;
  source: string;
  tables: Table[];
  checks: string[];
  /** The number of words in a step's history, and the most steps that a series shows. */
  recorded: number;
  remembered: number;
  /** For each recorded word, the first step of its history. */
  recordedFrom: number[];
  pace: number;
  vocabulary: Vocabulary;
  /** The `position` of each global pointer. */
  pointers: Place[];
  /** The places that the save which began this edition did not keep. */
  dropped: string[];
  /** Lattices of colours that no widget shows. */
  lamps: { quantity: Place; strip: boolean }[];
  panels: { title: string; widgets: WidgetDescription[] }[];
}

/** A reduction of one column. `reduce.wgsl` defines the words that each gives. */
type Read =
  | { kind: "cells"; column: Column; float: boolean; origin: number[]; stride: number; size: number[]; axis?: number }
  | { kind: "voxels"; column: Column; float: boolean; stride: number; low: number; high: number }
  | { kind: "rows"; column: Column; first: number; stride: number; count: number }
  | { kind: "histogram"; column: Column; float: boolean; low: number; high: number; bins: number };

/** The page asks for one frame at a time, so a slow page is simply sent fewer. */
interface FrameRequest {
  edition: number;
  /** Answer with nothing while the state is still at this version. */
  unless: number | null;
  /** The history and the texts that the page has already. */
  run: number;
  steps: number;
  texts: number;
  reads: Read[];
}

/** Why a run stopped, or why a saved program was refused. */
interface Problem {
  title: string;
  detail: string;
  /** The line of the program's own file to mark. */
  line: number | null;
}

interface Status {
  edition: number;
  version: number;
  /** Changes when the history starts afresh. */
  run: number;
  steps: number;
  /** When `steps` was reached, by the source's clock. */
  seconds: number;
  paused: boolean;
  /** Steps a second, or `null` for as fast as possible. */
  pace: number | null;
  /** For each check, the step at which it first failed. */
  failed: (number | null)[];
  stopped: Problem | null;
  refused: Problem | null;
  digest?: string | null;
  rows: number[];
  /** The texts after those that the page has, or in a new run all of them. */
  texts: string[];
}

interface Frame extends Status {
  globals: Uint32Array;
  /** The recorded words of the steps that lead up to `steps`. */
  history: Uint32Array;
  results: Uint32Array[];
}

/** A text is written as itself, since only the source can give it a word. */
type Word = number | string;

/** Without a table it writes among the words of all globals, and without a row, in the row of the table's pin. */
type Write = { type: "write"; table: number | null; row: number | null; offset: number; words: Word[] };
type KeyCommand = { type: "key"; offset: number; change: "down" | "up" | "tap" };
type PointCommand = { type: "point"; offset: number; position: number[]; buttons: number };
type Command =
  | { type: "pause"; paused: boolean }
  | { type: "pace"; pace: number | null }
  | { type: "step" | "restart" }
  | { type: "pin"; table: number; row: number }
  | Write
  | KeyCommand
  | PointCommand;

/** Answers come in the order of the calls. */
interface Source {
  describe(): Promise<Description>;
  /** Gives `null` if nothing has changed, and `"stale"` if the program is of another edition. */
  frame(request: FrameRequest): Promise<Frame | null | "stale">;
  send(edition: number, command: Command): Promise<void>;
}

/** A part of the page. `show` is given the results of the reads that it last asked for. */
interface Widget {
  element: HTMLElement;
  reads?(): Read[];
  show(frame: Frame, results: Uint32Array[], reads: Read[]): void;
  refuse?(reads: Read[], error: unknown): void;
}

/** A rectangle in CSS pixels. */
interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

interface Span {
  low: number;
  high: number;
}
