// Plays a plan through WebGPU, as `runtime/src/gpu/` does through wgpu. It holds no language logic.

import { NONE } from "../values/words.js";
import {
  ARGUMENT_STRIDE,
  bind,
  bindingLayout,
  compile,
  makePipeline,
  overrides,
  storageBuffer,
  uniformBuffer,
} from "./device.js";
import { Forecast } from "./forecast.js";
import { Queue } from "./queue.js";
import { ARGUMENT } from "./timing.js";

export const STATE_BUFFER = 0;
export const SIGNAL_BUFFER = 1;
export const SIGNAL_WORDS = 4;
/** A dispatch of this cost is not played if a guard is off, since its time would then mislead. */
const LEAST_COST_TO_ASK = 2 ** 35;
const MOST_WORKGROUPS_IN_A_ROW = 32768;
const LONGEST_SURVEY_GAP = 1024;
/** The device's count of steps is turned back to 0 from this, as in `runtime/src/long_run.rs`. */
const ERA = 2 ** 31;
/** A step that has gone on for this many milliseconds since a pause waits for the pause to end. */
const PATIENCE = 2000;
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
    return new Player(device, built, arithmetic, buffers, await Queue.open(device, built));
  }

  /**
   * @param {GPUDevice} device
   * @param {Built} built
   * @param {Arithmetic} arithmetic
   * @param {GPUBuffer[]} buffers
   * @param {Queue} queue
   */
  constructor(device, { plan, shaders, costs, stepOverflow }, arithmetic, buffers, queue) {
    this.device = device;
    this.queue = queue;
    this.plan = plan;
    this.costs = costs;
    this.shaders = shaders;
    this.constants = overrides(arithmetic);
    /** @type {{layout: GPUBindGroupLayout, pipeline: GPUComputePipeline}[]} Those that have been needed so far. */
    this.pipelines = [];
    /** @type {Set<PlanCommand[]>} The routines whose pipelines are among those. */
    this.compiled = new Set();
    this.buffers = buffers;
    /** The position in `buffers` that each of the plan's buffer numbers means now. */
    this.meaning = buffers.map((_, index) => index);
    // The last place is for a part of a dispatch.
    const words = new Uint32Array(ARGUMENT_STRIDE * (plan.dispatches.length + 1));
    for (const [index, dispatch] of plan.dispatches.entries()) words.set(dispatch.arguments, index * ARGUMENT_STRIDE);
    this.arguments = uniformBuffer(device, words);
    /** @type {Map<string, GPUBindGroup>} */
    this.groups = new Map();
    /** @type {Map<number, Forecast>} By the flag of each `while`. */
    this.forecasts = new Map();
    this.prepared = false;
    /** Whether the plan's uneven macro steps were last found to be faster, and the steps until that is asked again. */
    this.survey = { uneven: false, dueIn: 0, steps: 0 };
    this.ignoresStep = !stepOverflow;
    /** @type {Era} */
    this.era = { firstStep: 0, failed: [], isLast: false };
    /** The steps of this era that have been played. */
    this.given = 0;
    /** The time from which a step that has not ended is held. */
    this.holdFrom = Infinity;
    /** Whether to leave the rest of what is being played, since the state is about to be reset. */
    this.abandoned = false;
  }

  /** @param {boolean} held */
  hold(held) {
    this.holdFrom = held ? performance.now() + PATIENCE : Infinity;
  }

  async submit() {
    await this.queue.submit();
    while (performance.now() > this.holdFrom && !this.abandoned) await new Promise((wake) => setTimeout(wake, 20));
  }

  /** @param {number} number As the plan counts. */
  buffer(number) {
    return this.buffers[this.meaning[number]];
  }

  /** Writes the state with which the program starts. */
  reset() {
    this.forecasts.clear();
    const encoder = this.device.createCommandEncoder();
    for (const buffer of this.buffers) encoder.clearBuffer(buffer);
    this.device.queue.submit([encoder.finish()]);
    this.meaning = this.buffers.map((_, index) => index);
    this.era = { firstStep: 0, failed: [], isLast: false };
    Object.assign(this, { given: this.plan.initial[this.plan.layout.steps], holdFrom: Infinity, abandoned: false });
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
    if (buffer === STATE_BUFFER) for (const forecast of this.forecasts.values()) forecast.steady = null;
    this.device.queue.writeBuffer(this.buffer(buffer), 4 * start, Uint32Array.from(words));
    const isWritten = (/** @type {number} */ word) => word >= start && word < start + words.length;
    if (prepared || (buffer === STATE_BUFFER && this.plan.layout.prepared_words.some(isWritten))) this.prepared = false;
  }

  /**
   * @param {(PlanArray & {words: number})[]} ranges
   */
  read(ranges, encoder = this.device.createCommandEncoder()) {
    const located = ranges.map(({ buffer, offset, words }) => ({ buffer: this.buffer(buffer), first: offset, words }));
    return this.queue.read(encoder, located);
  }

  async start() {
    await this.perform(this.plan.start);
    await this.submit();
    this.prepared = false;
  }

  /** Works out the expressions that widgets show, which may use the steps' indexes for itself. */
  async watch() {
    if (this.plan.test.length === 0) return;
    await this.perform(this.plan.test);
    await this.submit();
    this.prepared = false;
  }

  /**
   * The steps have been submitted when this ends, but may still be running.
   * @param {number} steps
   */
  async step(steps) {
    if (!this.prepared) await this.perform(this.plan.prepare);
    this.prepared = true;
    const { strides: macroSteps, uneven } = this.plan;
    if (!uneven) return this.takeMacroSteps(macroSteps, steps);
    const { survey } = this;
    for (let left = steps; left > 0 && !this.abandoned; ) {
      const run = Math.min(left, survey.dueIn);
      await this.takeMacroSteps(survey.uneven ? uneven.strides : macroSteps, run);
      left -= run;
      survey.dueIn -= run;
      if (survey.dueIn > 0) continue;
      await this.perform(uneven.survey);
      await this.submit();
      const [flag] = await this.read([{ buffer: STATE_BUFFER, offset: uneven.flag, words: 1 }]);
      survey.uneven = flag[0] !== 0;
      survey.dueIn = Math.min(Math.max(3 * survey.steps, 1), LONGEST_SURVEY_GAP);
      survey.steps += survey.dueIn;
    }
  }

  /**
   * @param {Built["plan"]["strides"]} macroSteps
   * @param {number} steps
   */
  async takeMacroSteps(macroSteps, steps) {
    for (let left = steps; left > 0 && !this.abandoned && !this.era.isLast; ) {
      if (this.given === ERA && !(await this.beginEra())) break;
      const fitting = macroSteps.filter((macroStep) => macroStep.steps <= Math.min(left, ERA - this.given));
      const macroStep = fitting.find(({ commands }) => !this.shouldAvoid(commands)) ?? fitting[fitting.length - 1];
      await this.perform(macroStep.commands);
      left -= macroStep.steps;
      this.given += macroStep.steps;
    }
    await this.submit();
  }

  /** Says whether the run goes on. */
  async beginEra() {
    const { layout, initial } = this.plan;
    await this.submit();
    const [state, [cut, site]] = await this.read([
      { buffer: STATE_BUFFER, offset: 0, words: initial.length },
      { buffer: SIGNAL_BUFFER, offset: 0, words: SIGNAL_WORDS },
    ]);
    if (cut || site) return false;
    const failed = failures(this.era, layout, state, Infinity);
    this.era = { firstStep: this.era.firstStep + ERA, failed, isLast: !this.ignoresStep };
    this.write({ buffer: STATE_BUFFER, offset: layout.steps }, 0, [0]);
    this.given = 0;
    return this.ignoresStep;
  }

  /**
   * Whether a macro step holds a dispatch that would take too long, and that a shorter macro step cuts down.
   * @param {PlanCommand[]} commands
   */
  shouldAvoid(commands) {
    return commands.length === 1 && "dispatch" in commands[0] && this.queue.timing.shouldAvoid(commands[0].dispatch);
  }

  /**
   * Compiles what a routine needs, and plays it. Some of it may be left to submit.
   * @param {PlanCommand[]} commands
   */
  async perform(commands) {
    if (!this.compiled.has(commands)) {
      const used = everyCommand(commands).flatMap((command) => ("dispatch" in command ? [command.dispatch] : []));
      const shaders = new Set(used.map((dispatch) => this.plan.dispatches[dispatch].shader));
      await Promise.all([...shaders].map((shader) => this.pipelines[shader] ?? this.compile(shader)));
      this.compiled.add(commands);
    }
    await this.play(commands);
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
      if (this.abandoned) return;
      if ("dispatch" in command) {
        await this.dispatch(command.dispatch);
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

  /** @param {{flag: number, tally: number, rounds: number, steady: boolean, body: PlanCommand[]}} loop */
  async playWhile({ flag, tally, rounds, steady, body }) {
    const commands = everyCommand(body);
    const nested = commands.some((command) => "while" in command);
    const dispatches = rounds * commands.filter((command) => "dispatch" in command).length;
    const forecast = this.forecasts.get(flag) ?? new Forecast();
    this.forecasts.set(flag, forecast);
    const sure = forecast.surePlays();
    if (sure !== null) return this.play([{ repeat: { count: sure, body } }]);
    for (let played = 0; ; ) {
      const count = forecast.next(played, nested, dispatches);
      await this.play([{ repeat: { count, body } }]);
      await this.submit();
      played += count;
      const [[goesOn], [total], [cut, site]] = await this.read([
        { buffer: STATE_BUFFER, offset: flag, words: 1 },
        { buffer: STATE_BUFFER, offset: tally, words: 1 },
        { buffer: SIGNAL_BUFFER, offset: 0, words: SIGNAL_WORDS },
      ]);
      if (this.abandoned) return;
      if (!goesOn || cut || site) return forecast.learn(total, rounds, played, steady);
    }
  }

  /** @param {number} index */
  async dispatch(index) {
    const { queue, plan } = this;
    const { guards, workgroups, arguments: given } = plan.dispatches[index];
    const whole = { dispatch: index, fraction: 1 };
    if (this.costs[index] >= LEAST_COST_TO_ASK && guards.length > 0) {
      await this.submit();
      const flags = await this.read(guards.map((offset) => ({ buffer: STATE_BUFFER, offset, words: 1 })));
      if (flags.some(([flag]) => flag === 0)) return;
    }
    if (!queue.hasRoomFor(whole)) await this.submit();
    if (queue.timing.parts(index) === 1) return this.add(whole, index, workgroups);
    await this.submit();
    for (const { first, stride, workgroups, share } of queue.timing.eachPart(index)) {
      if (this.abandoned) return;
      const [words, place] = [Uint32Array.from(given), plan.dispatches.length];
      words[ARGUMENT.first] += first;
      words[ARGUMENT.stride] = stride;
      this.device.queue.writeBuffer(this.arguments, 4 * ARGUMENT_STRIDE * place, words);
      const rows = Math.ceil(workgroups / MOST_WORKGROUPS_IN_A_ROW);
      this.add(share, place, [Math.ceil(workgroups / rows), rows, 1]);
      await this.submit();
    }
  }

  /**
   * Adds to the next submission, with the arguments at position `place`.
   * @param {import("./timing.js").Share} share
   * @param {number} place
   * @param {[number, number, number]} workgroups
   */
  add(share, place, workgroups) {
    const { shader, buffers } = this.plan.dispatches[share.dispatch];
    const { layout, pipeline } = this.pipelines[shader];
    const key = `${share.dispatch} ${place} ${buffers.map((number) => this.meaning[number])}`;
    let group = this.groups.get(key);
    if (!group) {
      const uniform = { buffer: this.arguments, offset: 4 * ARGUMENT_STRIDE * place, size: 4 * ARGUMENT_STRIDE };
      group = bind(this.device, layout, [uniform, ...buffers.map((number) => this.buffer(number))]);
      this.groups.set(key, group);
    }
    this.queue.add(share, pipeline, group, workgroups);
  }
}

/**
 * The step at which each check first failed, if that was before step `end` of this era.
 * @param {Era} era
 * @param {Plan["layout"]} layout
 * @param {Uint32Array} state
 * @param {number} end
 */
export function failures({ firstStep, failed }, layout, state, end) {
  const inFull = (/** @type {number} */ step) => (step === NONE || step >= end ? null : firstStep + step);
  return layout.failed_checks.map((word, check) => failed[check] ?? inFull(state[word]));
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
