// Decides how many steps to take next, as `panels/pace.rs` does for `lusine run`.

/** A batch doubles while it takes less than the first of these milliseconds, and halves past the second. */
const BATCH_TIMES = [12, 40];
/** Steps that have been due for longer than this are not made up. */
const MOST_LATE_SECONDS = 0.25;

export class Pacer {
  /** @param {number | null} pace Steps a second, or `null` for as fast as possible. */
  constructor(pace) {
    this.pace = pace;
    this.paused = false;
    /** Steps that have been asked for while paused. */
    this.singles = 0;
    /** The steps, with a fraction of the next, that were due at `counted`. */
    this.owed = 0;
    this.counted = performance.now();
    this.batch = 1;
    /** The milliseconds that the browser takes to answer even when the device is idle, which no batch can beat. */
    this.latency = 0;
  }

  /** The milliseconds until a step is due. */
  wait() {
    const seconds = (performance.now() - this.counted) / 1000;
    this.counted += seconds * 1000;
    if (this.paused) return this.singles > 0 ? 0 : Infinity;
    if (this.pace === null) return 0;
    this.owed = Math.min(this.owed + seconds * this.pace, 1 + MOST_LATE_SECONDS * this.pace);
    return (1000 * Math.max(0, 1 - this.owed)) / this.pace;
  }

  /**
   * Takes up to `most` of the steps that are due.
   * @param {number} most
   */
  take(most) {
    this.wait();
    const due = this.paused ? this.singles : this.pace === null ? Infinity : Math.floor(this.owed);
    const steps = Math.min(most, this.batch, due);
    if (this.paused) this.singles -= steps;
    else this.owed = Math.max(0, this.owed - steps);
    return steps;
  }

  /**
   * @param {number} steps
   * @param {number} milliseconds
   */
  took(steps, milliseconds) {
    const [short, long] = BATCH_TIMES.map((time, index) => time + this.latency * (1.5 + 2 * index));
    if (milliseconds > long && steps > 1) this.batch = Math.max(1, this.batch / 2);
    else if (milliseconds < short && steps === this.batch) this.batch = Math.min(2 * this.batch, 1 << 20);
  }
}
