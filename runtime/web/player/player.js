// Plays a plan through WebGPU, as `runtime/src/gpu/` does through wgpu. It holds no language logic.

import {
  ARGUMENT_STRIDE,
  bind,
  bindingLayout,
  compile,
  makePipeline,
  overrides,
  readBack,
  storageBuffer,
  uniformBuffer,
} from "./device.js";
import { Forecast } from "./forecast.js";

export const STATE_BUFFER = 0;
export const SIGNAL_BUFFER = 1;
export const SIGNAL_WORDS = 4;
/** A submission ends after this many dispatches or this much cost, so that none holds the device for long. */
const MOST_DISPATCHES = 2048;
const MOST_COST = 2 ** 32;
const LONGEST_SURVEY_GAP = 1024;
const FILL_WORDS = 1 << 20;

export class Player {
  /**
   * @param {GPUDevice} device
   * @param {Built} built
   * @param {Arithmetic} arithmetic
   */
  static async open(device, built, arithmetic) {
    const buffers = [];
    for (const { label, words } of built.plan.buffers) {
      device.pushErrorScope("out-of-memory");
      buffers.push(storageBuffer(device, words));
      if (await device.popErrorScope()) throw new Error(`This device is too small: it has no room for ${label}.`);
    }
    return new Player(device, built, arithmetic, buffers);
  }

  /**
   * @param {GPUDevice} device
   * @param {Built} built
   * @param {Arithmetic} arithmetic
   * @param {GPUBuffer[]} buffers
   */
  constructor(device, { plan, shaders, costs }, arithmetic, buffers) {
    this.device = device;
    this.plan = plan;
    this.costs = costs;
    this.shaders = shaders;
    this.constants = overrides(arithmetic);
    /** @type {{layout: GPUBindGroupLayout, pipeline: GPUComputePipeline}[]} Those that have been needed so far. */
    this.pipelines = [];
    this.buffers = buffers;
    /** The position in `buffers` that each of the plan's buffer numbers means now. */
    this.meaning = buffers.map((_, index) => index);
    const words = new Uint32Array(ARGUMENT_STRIDE * Math.max(1, plan.dispatches.length));
    for (const [index, dispatch] of plan.dispatches.entries()) words.set(dispatch.arguments, index * ARGUMENT_STRIDE);
    this.arguments = uniformBuffer(device, words);
    /** @type {Map<string, GPUBindGroup>} */
    this.groups = new Map();
    /** @type {Map<number, Forecast>} By the flag of each `while`. */
    this.forecasts = new Map();
    /** @type {{encoder: GPUCommandEncoder, pass: GPUComputePassEncoder, dispatches: number, cost: number} | null} */
    this.open = null;
    this.prepared = false;
    /** Whether the plan's uneven strides were last found to be faster, and the steps until that is asked again. */
    this.survey = { uneven: false, dueIn: 0, steps: 0 };
  }

  /** @param {number} number As the plan counts. */
  buffer(number) {
    return this.buffers[this.meaning[number]];
  }

  /** Writes the state with which the program starts. */
  reset() {
    const encoder = this.device.createCommandEncoder();
    for (const buffer of this.buffers) encoder.clearBuffer(buffer);
    this.device.queue.submit([encoder.finish()]);
    this.meaning = this.buffers.map((_, index) => index);
    this.write({ buffer: STATE_BUFFER, offset: 0 }, 0, this.plan.initial);
    for (const column of this.plan.layout.tables.flatMap((table) => table.columns)) {
      const { initial } = column;
      if ("rows" in initial) this.write(column, 0, initial.rows);
      else if (initial.fill.word !== 0) this.fill(column, initial.fill);
    }
  }

  /**
   * @param {PlanArray} array
   * @param {{word: number, rows: number}} fill
   */
  fill(array, { word, rows }) {
    const words = new Uint32Array(Math.min(rows, FILL_WORDS)).fill(word);
    for (let first = 0; first < rows; first += FILL_WORDS) this.write(array, first, words.subarray(0, rows - first));
  }

  /**
   * @param {PlanArray & {prepared?: boolean}} array
   * @param {number} first
   * @param {ArrayLike<number>} words
   */
  write({ buffer, offset, prepared }, first, words) {
    const start = offset + first;
    this.device.queue.writeBuffer(this.buffer(buffer), 4 * start, Uint32Array.from(words));
    const isWritten = (/** @type {number} */ word) => word >= start && word < start + words.length;
    if (prepared || (buffer === STATE_BUFFER && this.plan.layout.prepared_words.some(isWritten))) this.prepared = false;
  }

  /**
   * @param {(PlanArray & {words: number})[]} ranges
   */
  read(ranges, encoder = this.device.createCommandEncoder()) {
    const located = ranges.map(({ buffer, offset, words }) => ({ buffer: this.buffer(buffer), first: offset, words }));
    return readBack(this.device, encoder, located);
  }

  async start() {
    await this.perform(this.plan.start, 1);
    this.prepared = false;
  }

  /**
   * The steps have been submitted when this ends, but may still be running.
   * @param {number} steps
   */
  async step(steps) {
    await this.perform(this.plan.prepare, this.prepared ? 0 : 1);
    this.prepared = true;
    const { strides, uneven } = this.plan;
    if (!uneven) return this.takeStrides(strides, steps);
    const { survey } = this;
    for (let left = steps; left > 0; ) {
      const run = Math.min(left, survey.dueIn);
      await this.takeStrides(survey.uneven ? uneven.strides : strides, run);
      left -= run;
      survey.dueIn -= run;
      if (survey.dueIn > 0) continue;
      await this.perform(uneven.survey, 1);
      const [flag] = await this.read([{ buffer: STATE_BUFFER, offset: uneven.flag, words: 1 }]);
      survey.uneven = flag[0] !== 0;
      survey.dueIn = Math.min(Math.max(3 * survey.steps, 1), LONGEST_SURVEY_GAP);
      survey.steps += survey.dueIn;
    }
  }

  /**
   * @param {Built["plan"]["strides"]} strides
   * @param {number} steps
   */
  async takeStrides(strides, steps) {
    let left = steps;
    for (const stride of strides) {
      await this.perform(stride.commands, Math.floor(left / stride.steps));
      left %= stride.steps;
    }
  }

  /**
   * Compiles what a routine needs, plays it and submits it.
   * @param {PlanCommand[]} commands
   * @param {number} times
   */
  async perform(commands, times) {
    if (times === 0) return;
    const used = everyCommand(commands).flatMap((command) => ("dispatch" in command ? [command.dispatch] : []));
    const shaders = new Set(used.map((dispatch) => this.plan.dispatches[dispatch].shader));
    await Promise.all([...shaders].map((shader) => this.pipelines[shader] ?? this.compile(shader)));
    await this.play([{ repeat: { count: times, body: commands } }]);
    this.submit();
  }

  /** @param {number} shader */
  async compile(shader) {
    const { device, constants } = this;
    const { name, writes } = this.plan.shaders[shader];
    const layout = bindingLayout(device, writes);
    const module = await compile(device, `the shader ${name}`, this.shaders[shader]);
    this.pipelines[shader] = { layout, pipeline: await makePipeline(device, layout, { module, constants }) };
  }

  /** @param {PlanCommand[]} commands */
  async play(commands) {
    for (const command of commands) {
      if ("dispatch" in command) {
        this.dispatch(command.dispatch);
      } else if ("swap" in command) {
        const [first, second] = command.swap;
        [this.meaning[first], this.meaning[second]] = [this.meaning[second], this.meaning[first]];
      } else if ("repeat" in command) {
        for (let round = 0; round < command.repeat.count; round++) await this.play(command.repeat.body);
      } else {
        await this.playWhile(command.while);
      }
    }
  }

  /** @param {{flag: number, tally: number, rounds: number, body: PlanCommand[]}} loop */
  async playWhile({ flag, tally, rounds, body }) {
    const nested = everyCommand(body).some((command) => "while" in command);
    const forecast = this.forecasts.get(flag) ?? new Forecast();
    this.forecasts.set(flag, forecast);
    for (let played = 0; ; ) {
      const count = forecast.next(played, nested);
      await this.play([{ repeat: { count, body } }]);
      this.submit();
      played += count;
      const [[goesOn], [total], [cut, site]] = await this.read([
        { buffer: STATE_BUFFER, offset: flag, words: 1 },
        { buffer: STATE_BUFFER, offset: tally, words: 1 },
        { buffer: SIGNAL_BUFFER, offset: 0, words: SIGNAL_WORDS },
      ]);
      if (!goesOn || cut || site) return forecast.learn(total, rounds, played);
    }
  }

  /** @param {number} index */
  dispatch(index) {
    const { shader, buffers, workgroups } = this.plan.dispatches[index];
    const { layout, pipeline } = this.pipelines[shader];
    const key = `${index} ${buffers.map((number) => this.meaning[number])}`;
    let group = this.groups.get(key);
    if (!group) {
      const uniform = { buffer: this.arguments, offset: 4 * ARGUMENT_STRIDE * index, size: 4 * ARGUMENT_STRIDE };
      group = bind(this.device, layout, [uniform, ...buffers.map((number) => this.buffer(number))]);
      this.groups.set(key, group);
    }
    if (!this.open) {
      const encoder = this.device.createCommandEncoder();
      this.open = { encoder, pass: encoder.beginComputePass(), dispatches: 0, cost: 0 };
    }
    const { open } = this;
    open.pass.setPipeline(pipeline);
    open.pass.setBindGroup(0, group);
    open.pass.dispatchWorkgroups(...workgroups);
    open.cost += this.costs[index];
    if (++open.dispatches >= MOST_DISPATCHES || open.cost >= MOST_COST) this.submit();
  }

  submit() {
    if (!this.open) return;
    this.open.pass.end();
    this.device.queue.submit([this.open.encoder.finish()]);
    this.open = null;
  }
}

/**
 * @param {PlanCommand[]} commands
 * @returns {PlanCommand[]} Those, and the ones inside them.
 */
function everyCommand(commands) {
  return commands.flatMap((command) => {
    const inner = "repeat" in command ? command.repeat.body : "while" in command ? command.while.body : [];
    return [command, ...everyCommand(inner)];
  });
}
