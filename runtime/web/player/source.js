// The source of values for `lusine build`: steps the program on the reader's GPU, and answers as the server would.

import { History } from "../values/history.js";
import { NONE } from "../values/words.js";
import { chooseArithmetic, openDevice } from "./device.js";
import { digestOf } from "./digest.js";
import { Observer } from "./observer.js";
import { Pacer } from "./pace.js";
import { Player, STATE_BUFFER } from "./player.js";
import { Steering } from "./steering.js";

/** @typedef {Awaited<ReturnType<Observer["observe"]>>} Observation */

/** While steps are waiting, frames bring no more than this from the device, as in `panels/live.rs`. */
const WORDS_A_MILLISECOND = 2e6 / 15;

const LOOP_CUT = {
  title: "The device failed",
  detail: "It left a long loop early, so its results cannot be trusted.",
  line: null,
};

/**
 * @param {Built} built
 * @param {URLSearchParams} options With `steps`, that many are taken, and then the digest is shown.
 * @returns {Promise<Source>}
 */
export async function openPlayer(built, options) {
  const steps = options.get("steps");
  if (steps !== null && !(/^\d+$/.test(steps) && Number(steps) < 2 ** 31)) {
    throw new Error(`The address asks for “${steps}” steps, which is not a number of steps.`);
  }
  const { device, name } = await openDevice(built.plan.limits);
  const player = await Player.open(device, built, await chooseArithmetic(device, built.probe));
  const source = new PlayerSource(built, player, new Observer(player, built));
  built.description.engine = `${name}, through WebGPU`;
  device.addEventListener("uncapturederror", (event) => source.fail(event.error.message));
  device.lost.then(({ message }) => source.fail(`The device was lost. ${message}`));
  await source.restart();
  await source.measureLatency();
  if (steps !== null) source.stopAt(Number(steps));
  source.keepStepping().catch((error) => source.fail(error.message));
  return source;
}

/** @implements {Source} */
class PlayerSource {
  /**
   * @param {Built} built
   * @param {Player} player
   * @param {Observer} observer
   */
  constructor(built, player, observer) {
    this.built = built;
    this.player = player;
    this.observer = observer;
    this.texts = [...built.texts];
    this.history = new History(built.description.recorded, built.description.remembered);
    this.pacer = new Pacer(built.description.pace);
    this.run = 0;
    this.version = 0;
    /** @type {Problem | null} */
    this.stopped = null;
    /** @type {Error | null} */
    this.failure = null;
    /** @type {string | null} That of `?steps`, until the state next changes. */
    this.digest = null;
    this.wantsDigest = false;
    this.nextFrame = 0;
    this.steering = new Steering();
    /** @type {Map<string, Write>} What the reader has written to `host` state, which a restart keeps. */
    this.settings = new Map();
    /** @type {Promise<unknown>} The end of the work that has taken its turn at the player, and of the last look. */
    this.turns = Promise.resolve();
    /** @type {Promise<unknown>} */
    this.observed = Promise.resolve();
    this.wake = () => {};
  }

  async describe() {
    return this.built.description;
  }

  /**
   * @param {FrameRequest} request
   * @returns {Promise<Frame | null>}
   */
  async frame(request) {
    if (this.failure) throw this.failure;
    const isTooSoon = performance.now() < this.nextFrame && !this.stopped && this.pacer.wait() === 0;
    if (request.unless === this.version || isTooSoon) return null;
    const taken = await this.turn(async () => {
      await this.observer.prepare(request.reads);
      await this.player.watch();
      // A restart is waiting for its turn, and may have left a step half run.
      if (this.player.abandoned) return null;
      const { version, run, pacer, digest } = this;
      return { looking: this.look(request.reads), version, run, digest, paused: pacer.paused, pace: pacer.pace };
    });
    if (!taken) return null;
    const { looking, ...status } = taken;
    const { steps, failed, rows, globals, results } = await looking;
    this.nextFrame = performance.now() + results.reduce((words, { length }) => words + length, 0) / WORDS_A_MILLISECOND;
    const { run, history, stopped } = this;
    return {
      ...status,
      ...{ edition: 0, steps, failed, rows, globals, results, stopped, refused: null },
      seconds: performance.now() / 1000,
      texts: this.texts.slice(request.run === run ? request.texts : 0),
      history: history.last(request.run === run ? steps - request.steps : Infinity).slice(),
    };
  }

  /**
   * @param {number} _edition
   * @param {Command} command
   */
  async send(_edition, command) {
    const { pacer, player } = this;
    const isSteering = command.type === "key" || command.type === "point";
    // Nothing that the reader does may reach a digest, unless it calls that run off.
    if (this.wantsDigest && isSteering) return;
    if (this.wantsDigest && command.type === "write")
      throw new Error("nothing can be changed until the digest is shown");
    if (this.wantsDigest && (command.type === "pause" || command.type === "step"))
      [this.wantsDigest, pacer.singles] = [false, 0];
    pacer.wait();
    if (command.type === "pause") Object.assign(pacer, { paused: command.paused, singles: 0 });
    if (command.type === "step") Object.assign(pacer, { paused: true, singles: pacer.singles + 1 });
    if (command.type === "pace") pacer.pace = command.pace;
    if (command.type === "pause" || command.type === "step") player.hold(command.type === "pause" && command.paused);
    if (command.type === "restart") player.abandoned = true;
    const done = this.turn(async () => {
      if (command.type === "write") await this.edit(command);
      if (command.type === "pin") await this.pin(command.table, command.row);
      if (isSteering) this.steering.take(command);
      if (isSteering && !this.digest) this.steer();
      if (command.type === "restart") await this.restart();
      this.version++;
      this.wake();
    }).then(() => this.observed);
    // A step that goes on and on must not keep the next command waiting.
    const patience = ["write", "pin", "restart"].includes(command.type) ? 1000 : 50;
    await Promise.race([done, new Promise((resolve) => setTimeout(resolve, patience))]);
  }

  /** @param {string} message */
  fail(message) {
    this.failure ??= new Error(message);
  }

  /** @param {number} steps */
  stopAt(steps) {
    Object.assign(this.pacer, { paused: true, singles: steps });
    this.wantsDigest = true;
  }

  async restart() {
    await this.observed;
    this.steering.release();
    this.steer();
    this.player.reset();
    for (const write of [...this.settings.values()]) this.write(write);
    await this.player.start();
    Object.assign(this, { run: this.run + 1, stopped: null, digest: null, wantsDigest: false });
    this.steering = new Steering();
    this.pacer.singles = 0;
    await this.look([]);
  }

  async measureLatency() {
    const times = [];
    while (times.length < 3) {
      const started = performance.now();
      await this.look([]);
      times.push(performance.now() - started);
    }
    this.pacer.latency = Math.min(...times);
  }

  /** Submits each batch before it waits for the one before, so that the device is never idle. */
  async keepStepping() {
    while (!this.failure) {
      const wait = this.stopped ? Infinity : this.pacer.wait();
      if (wait === Infinity && this.wantsDigest) await this.turn(() => this.takeDigest());
      else if (document.hidden && !this.wantsDigest) await new Promise(requestAnimationFrame);
      else if (wait > 0) await this.sleep(wait);
      else {
        const [started, earlier] = [performance.now(), this.observed];
        const steps = await this.turn(() => this.advance());
        await earlier;
        this.pacer.took(steps, performance.now() - started);
      }
    }
  }

  /** @param {number} milliseconds */
  sleep(milliseconds) {
    return new Promise((resolve) => {
      this.wake = () => resolve(null);
      if (milliseconds < Infinity) setTimeout(this.wake, Math.min(milliseconds, 1000));
    });
  }

  async advance() {
    const { description, historySteps } = this.built;
    const steps = this.pacer.take(
      this.steering.isWaiting ? 1 : description.remembered > historySteps ? historySteps : Infinity,
    );
    if (steps === 0) return 0;
    this.digest = null;
    this.steer();
    await this.player.step(steps);
    this.steering.stepped();
    this.steer();
    this.version++;
    this.look([]);
    return steps;
  }

  async takeDigest() {
    const observation = await this.look([]);
    if (!this.stopped) this.digest = await digestOf(this.player, this.built, observation, this.texts);
    this.wantsDigest = false;
    this.version++;
  }

  /**
   * Runs `work` when all earlier work has ended; a `while` leaves the player in the middle of a step as it waits.
   * @template Result
   * @param {() => Promise<Result>} work
   */
  turn(work) {
    const done = this.turns.then(work);
    this.turns = done.catch(() => {});
    return done;
  }

  /**
   * Looks are noted in the order in which they were taken.
   * @param {Read[]} reads
   */
  look(reads) {
    const looking = Promise.all([this.observer.observe(reads), this.observed]).then(([seen]) => this.note(seen));
    // A read that fails is its widget's trouble.
    this.observed = looking.catch((error) => reads.length === 0 && this.fail(error.message));
    return looking;
  }

  /** @param {Observation} observation */
  note(observation) {
    const { cut, fault, hasStepOverflowed, steps, rings } = observation;
    const { history, run, built } = this;
    const count = Math.max(0, Math.min(steps - (history.run === run ? history.steps : 0), built.historySteps));
    const word = (/** @type {number} */ at) =>
      rings[at % rings.length][(steps - count + Math.floor(at / rings.length)) % built.historySteps];
    history.add({ run, steps, history: new Uint32Array(count * rings.length).map((_, at) => word(at)) });
    if (cut) this.stopped = LOOP_CUT;
    else if (fault) {
      const site = built.sites[fault.site];
      const row = fault.row === null ? "" : `, row ${fault.row}`;
      this.stopped = { ...site, title: `Stopped at step ${steps}${row}: ${site.title}` };
    } else if (hasStepOverflowed && built.stepOverflow) {
      this.stopped = { ...built.stepOverflow, title: `Stopped at step ${steps}: ${built.stepOverflow.title}` };
    }
    return observation;
  }

  /** Writes the keys and pointers as the next step is to see them. */
  steer() {
    for (const write of this.steering.takeWrites()) this.write({ type: "write", table: null, row: null, ...write });
  }

  /**
   * @param {number} table
   * @param {number} row
   */
  async pin(table, row) {
    const { rows } = await this.look([]);
    const offset = this.built.description.tables[table].pin ?? 0;
    this.write({ type: "write", table: null, row: null, offset, words: [row < rows[table] ? row : NONE] });
  }

  /** @param {Write} write */
  async edit(write) {
    const pin = write.table !== null && write.row === null ? this.built.description.tables[write.table].pin : null;
    const row = pin === null ? write.row : (await this.look([])).globals[pin];
    if (row === NONE) throw new Error("the row has gone");
    this.write({ ...write, row });
    this.digest = null;
  }

  /** @param {Write} write */
  write(write) {
    const { table, row, offset } = write;
    const { built, player } = this;
    const words = write.words.map((word) => (typeof word === "string" ? this.intern(word) : word));
    if (table === null) player.write({ buffer: STATE_BUFFER, offset: this.observer.globalWords[offset] }, 0, words);
    for (const [index, word] of table === null ? [] : words.entries()) {
      player.write(built.plan.layout.tables[table ?? 0].columns[offset + index], row ?? 0, [word]);
    }
    const slot = (table === null ? built.globals.flat() : built.tables[table].slots)[offset];
    // Writes may overlap, so they are kept in their order.
    const place = String([table, row, offset, words.length]);
    this.settings.delete(place);
    if (slot.host && slot.kind !== "relation") this.settings.set(place, write);
  }

  /** @param {string} text */
  intern(text) {
    return this.texts.includes(text) ? this.texts.indexOf(text) : this.texts.push(text) - 1;
  }
}
