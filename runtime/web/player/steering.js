// Keys and pointers, as the steps are to see them. `panels/steering.rs` does the same for `lusine run`, and explains it.

/** @typedef {{position: number[], buttons: number}} Sample */

const MOST_SAMPLES = 256;

/** Each input is known by where it starts among the words of all globals. */
export class Steering {
  constructor() {
    /** @type {Map<number, {held: boolean, unseen: boolean}>} */
    this.keys = new Map();
    /** @type {Map<number, Pointer>} */
    this.pointers = new Map();
    /** @type {Map<number, string>} */
    this.written = new Map();
  }

  /** @param {KeyCommand | PointCommand} command */
  take(command) {
    const { offset } = command;
    if (command.type === "key") {
      const { held = false, unseen = false } = this.keys.get(offset) ?? {};
      const { change } = command;
      const isPress = change === "tap" || (change === "down" && !held);
      this.keys.set(offset, { held: change === "tap" ? held : change === "down", unseen: unseen || isPress });
    } else {
      const sample = { position: command.position, buttons: command.buttons };
      const pointer = this.pointers.get(offset) ?? new Pointer(sample);
      this.pointers.set(offset, pointer);
      pointer.add(sample);
    }
  }

  /** Lets go of everything, and forgets what no step has seen. */
  release() {
    for (const offset of this.keys.keys()) this.keys.set(offset, { held: false, unseen: false });
    for (const [offset, pointer] of this.pointers) this.pointers.set(offset, new Pointer(pointer.latest));
  }

  /** Whether something changes after the next step, which must then be taken alone. */
  get isWaiting() {
    return (
      [...this.keys.values()].some((key) => key.unseen) ||
      [...this.pointers.values()].some(({ waiting }) => waiting.length)
    );
  }

  stepped() {
    for (const key of this.keys.values()) key.unseen = false;
    for (const pointer of this.pointers.values()) pointer.seen = pointer.waiting.shift() ?? pointer.seen;
  }

  /** The words for the next step, of each input that has changed since this was last called. */
  takeWrites() {
    const keys = [...this.keys].map(([offset, key]) => ({ offset, words: [Number(key.held || key.unseen)] }));
    const pointers = [...this.pointers].map(([offset, pointer]) => ({ offset, words: pointer.words() }));
    const changed = [...keys, ...pointers].filter(({ offset, words }) => this.written.get(offset) !== String(words));
    for (const { offset, words } of changed) this.written.set(offset, String(words));
    return changed;
  }
}

class Pointer {
  /** @param {Sample} sample */
  constructor({ position }) {
    /** The sample that the last step saw, and those for the next steps. */
    this.seen = { position, buttons: 0 };
    /** @type {Sample[]} */
    this.waiting = [];
  }

  get latest() {
    return this.waiting.at(-1) ?? this.seen;
  }

  /**
   * A move gives way to the next sample, unless it is the end of a stroke. A press or a release never does.
   * @param {Sample} sample
   */
  add(sample) {
    const { waiting, latest } = this;
    if (JSON.stringify(sample) === JSON.stringify(latest)) return;
    const before = (waiting.at(-2) ?? this.seen).buttons;
    if (waiting.length >= MOST_SAMPLES || (latest.buttons === before && [0, sample.buttons].includes(before)))
      waiting.pop();
    waiting.push(sample);
  }

  /** In the order of the fields of `lusine.pointer`. */
  words() {
    const { seen } = this;
    const now = this.waiting[0] ?? seen;
    const button = (/** @type {number} */ bit) =>
      [now.buttons, now.buttons & ~seen.buttons].map((buttons) => (buttons >> bit) & 1);
    const previous = seen.buttons === 0 && now.buttons !== 0 ? now : seen;
    return [...now.position, ...button(0), ...previous.position, ...button(1)];
  }
}
