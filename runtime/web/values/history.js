// The recorded words of the latest steps, which series draw.

export class History {
  /**
   * @param {number} width The words of one step.
   * @param {number} remembered The most steps to keep.
   */
  constructor(width, remembered) {
    this.width = width;
    this.words = new Uint32Array(width * remembered);
    this.run = 0;
    /** The steps completed, of which the last `kept` lie at the end of `words`. */
    this.steps = 0;
    this.kept = 0;
  }

  /** @param {{run: number, steps: number, history: Uint32Array}} frame */
  add({ run, steps, history }) {
    const fresh = history.subarray(Math.max(0, history.length - this.words.length));
    const count = fresh.length / Math.max(1, this.width);
    const follows = run === this.run && steps - count === this.steps;
    this.words.copyWithin(0, fresh.length);
    this.words.set(fresh, this.words.length - fresh.length);
    this.kept = Math.min((follows ? this.kept : 0) + count, this.words.length / Math.max(1, this.width));
    this.run = run;
    this.steps = steps;
  }

  /**
   * The words of the last `steps` steps, or of as many as are kept.
   * @param {number} steps
   */
  last(steps) {
    return this.words.subarray(this.words.length - Math.max(0, Math.min(steps, this.kept)) * this.width);
  }
}
