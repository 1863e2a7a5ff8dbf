// Takes a look at a running plan: its progress, globals and history, and columns reduced by `reduce.wgsl`.

import { ACROSS } from "../layers/cells.js";
import { fromFloat, NONE } from "../values/words.js";
import { ARGUMENT_STRIDE, bind, bindingLayout, compile, makePipeline, storageBuffer, uniformBuffer } from "./device.js";
import { failures, SIGNAL_BUFFER, SIGNAL_WORDS, STATE_BUFFER } from "./player.js";

/** @import { Player } from "./player.js" */

const MOST_LINKS = 4;
const THREADS = 256;
const HISTOGRAM_HEAD = 5;
/** A histogram's thread counts at least this many rows, in at most this many workgroups. */
const HISTOGRAM_ROWS = 16;
const HISTOGRAM_GROUPS = 1024;

export class Observer {
  /**
   * @param {Player} player
   * @param {Built} built
   */
  constructor(player, built) {
    this.player = player;
    this.built = built;
    this.layout = bindingLayout(player.device, [true, ...Array(2 + MOST_LINKS).fill(false)]);
    /** @type {Record<string, GPUComputePipeline>} By the kind of read. */
    this.pipelines = {};
    /** The word of the state buffer that holds each word of all globals. */
    this.globalWords = built.globals.flatMap((slots, global) =>
      slots.map((_, word) => built.plan.layout.globals[global] + word),
    );
  }

  /**
   * Compiles what these reads need, unless that has been done.
   * @param {Read[]} reads
   */
  async prepare(reads) {
    const { device } = this.player;
    for (const { kind } of reads) {
      if (this.pipelines[kind]) continue;
      const module = await compile(device, "reduce.wgsl", this.built.reduce);
      this.pipelines[kind] = await makePipeline(device, this.layout, { module, entryPoint: kind });
    }
  }

  /**
   * Submits the copies at once, and gives what they hold when the device has reached them.
   * @param {Read[]} reads
   */
  async observe(reads) {
    const { player } = this;
    const { plan, historySteps } = this.built;
    const { era } = player;
    const encoder = player.device.createCommandEncoder();
    const lengths = reads.map((read) => wordsOf(read, this.built.description.tables[read.column.table].size));
    const { output, uniform } = this.reduce(encoder, reads, lengths);
    let first = 0;
    const reading = player.queue.read(encoder, [
      { buffer: player.buffer(SIGNAL_BUFFER), first: 0, words: SIGNAL_WORDS },
      { buffer: player.buffer(STATE_BUFFER), first: 0, words: plan.initial.length },
      ...plan.layout.history.map(({ buffer, offset }) => ({
        buffer: player.buffer(buffer),
        first: offset,
        words: historySteps,
      })),
      ...lengths.map((words) => {
        first += words;
        return { buffer: output, first: first - words, words };
      }),
    ]);
    output.destroy();
    uniform.destroy();
    const [[cut, site, row, step], state, ...rest] = await reading;
    // Steps that were queued behind a fault count for nothing.
    return {
      cut: cut !== 0,
      fault: site ? { site: site - 1, row: row === NONE ? null : row } : null,
      hasStepOverflowed: era.isLast,
      steps: era.firstStep + (site ? step : state[plan.layout.steps]),
      failed: failures(era, plan.layout, state, site ? step : Infinity),
      rows: plan.layout.tables.map(({ count }, table) => Math.min(state[count], this.built.tables[table].capacity)),
      globals: Uint32Array.from(this.globalWords, (word) => state[word]),
      /** For each recorded word, its value after step `n` at `n` modulo the length. */
      rings: rest.splice(0, plan.layout.history.length),
      results: rest,
    };
  }

  /**
   * @param {GPUCommandEncoder} encoder
   * @param {Read[]} reads
   * @param {number[]} lengths
   */
  reduce(encoder, reads, lengths) {
    const { player, layout } = this;
    const { device } = player;
    const paths = reads.map((read) => this.pathOf(read.column));
    const words = new Uint32Array(ARGUMENT_STRIDE * Math.max(1, reads.length));
    let end = 0;
    for (const [index, read] of reads.entries()) {
      words.set(this.argumentsOf(read, paths[index], end), index * ARGUMENT_STRIDE);
      end += lengths[index];
    }
    const [output, uniform] = [storageBuffer(device, end), uniformBuffer(device, words)];
    const pass = encoder.beginComputePass();
    for (const [index, read] of reads.entries()) {
      const buffers = paths[index].map(({ buffer }) => player.buffer(buffer));
      const column = buffers[buffers.length - 1];
      const links = Array.from({ length: MOST_LINKS }, (_, link) => buffers[link] ?? column);
      const given = { buffer: uniform, offset: 4 * ARGUMENT_STRIDE * index, size: 4 * ARGUMENT_STRIDE };
      const capacity = this.built.tables[read.column.table].capacity;
      const threads =
        read.kind === "histogram" ? Math.min(capacity / HISTOGRAM_ROWS, HISTOGRAM_GROUPS * THREADS) : lengths[index];
      pass.setPipeline(this.pipelines[read.kind]);
      pass.setBindGroup(0, bind(device, layout, [given, output, player.buffer(STATE_BUFFER), column, ...links]));
      pass.dispatchWorkgroups(Math.max(1, Math.ceil(threads / THREADS)));
    }
    pass.end();
    return { output, uniform };
  }

  /**
   * The relations that lead to a column, and then the column.
   * @param {Column} column
   */
  pathOf({ table, through, offset }) {
    if (through.length > MOST_LINKS)
      throw new Error(`A widget can follow at most ${MOST_LINKS} relations to its column.`);
    let reached = table;
    return [...through, offset].map((word) => {
      const { columns, watched } = this.built.plan.layout.tables[reached];
      reached = this.built.tables[reached].slots[word]?.names ?? reached;
      return columns[word] ?? watched[word - columns.length];
    });
  }

  /**
   * The words of `Arguments` in `reduce.wgsl`.
   * @param {Read} read
   * @param {PlanArray[]} path
   * @param {number} output
   */
  argumentsOf(read, path, output) {
    const { table } = read.column;
    const links = Array.from({ length: MOST_LINKS }, (_, link) => path[link]?.offset ?? 0);
    const common = [
      ...links,
      path.length - 1,
      path[path.length - 1].offset,
      this.built.plan.layout.tables[table].count,
      output,
    ];
    const [x, y = 1, z = 1] = this.built.description.tables[table].size;
    const order = ACROSS[read.kind === "cells" ? (read.axis ?? 2) : 2];
    const [[across, up], steps] = [
      [x, y, z],
      [1, x, x * y],
    ].map((all) => order.map((axis) => all[axis]));
    switch (read.kind) {
      case "cells":
        return [
          ...common,
          ...read.origin,
          read.stride,
          ...read.size,
          across,
          up,
          0,
          0,
          Number(read.float),
          0,
          ...steps,
        ];
      case "voxels": {
        const [size, ends] = [
          [x, y, z].map((side) => Math.ceil(side / read.stride)),
          [read.low, read.high].map(fromFloat),
        ];
        return [...common, ...size, read.stride, 0, 0, 0, 0, ...ends, Number(read.float), 0, ...steps];
      }
      case "rows":
        return [...common, read.first, 0, 0, read.stride, read.count];
      case "histogram":
        return [
          ...common,
          0,
          0,
          0,
          0,
          read.bins,
          0,
          0,
          0,
          fromFloat(read.low),
          fromFloat(read.high),
          Number(read.float),
        ];
    }
  }
}

/**
 * @param {Read} read
 * @param {number[]} lattice
 */
function wordsOf(read, lattice) {
  if (read.kind === "voxels") return Math.ceil(lattice.reduce((all, side) => all * Math.ceil(side / read.stride), 0.5));
  if (read.kind === "cells") return read.size[0] * read.size[1];
  return read.kind === "rows" ? read.count : HISTOGRAM_HEAD + read.bins;
}
