// Guesses how often to play the body of a `while` before looking at its flag, as `runtime/src/gpu/forecast.rs` does.

/** A look leaves the device idle for about as long as this many dispatches that do nothing. */
const DISPATCHES_IN_A_LOOK = 128;
const MOST_SPARE_PLAYS = 4;
/** The most plays between two looks at a loop that has outrun its forecast. */
const MOST_UNFORESEEN_PLAYS = 64;

/** What one loop has done so far. */
export class Forecast {
  /** The loop's tally of rounds when it last ended. */
  tally = 0;
  /** The plays that it needed the last two times. */
  needed = [0, 0];
  /** @type {number | null} The rounds that it takes every time, if that is sure. */
  steady = null;

  /**
   * How many plays to make after `played`.
   * @param {number} played
   * @param {boolean} nested Whether each play waits for a loop inside it.
   * @param {number} dispatches About how many each play has.
   */
  next(played, nested, dispatches) {
    const expected = Math.min(...this.needed);
    const spare = Math.min(Math.floor(DISPATCHES_IN_A_LOOK / dispatches), MOST_SPARE_PLAYS);
    if (nested) return played === 0 ? Math.max(expected, 1) : 1;
    if (played === 0) return Math.max(expected + (expected >>> 5) + Math.min(spare, 1), spare, 1);
    return Math.min(Math.max(played - expected, played >>> 3, spare, 1), MOST_UNFORESEEN_PLAYS);
  }

  /**
   * Hears that the loop ended within `played` plays of `rounds` each, and left this `tally`.
   * @param {number} tally
   * @param {number} rounds
   * @param {number} played
   * @param {boolean} steady
   */
  learn(tally, rounds, played, steady) {
    const taken = Math.min((tally - this.tally) >>> 0, played * rounds);
    this.needed = [Math.ceil(taken / rounds), this.needed[0]];
    this.tally = tally;
    this.steady = steady ? taken : null;
  }

  /** The plays that it needs, if no look is needed to tell. They are taken to be made. */
  surePlays() {
    if (this.steady === null) return null;
    this.tally = (this.tally + this.steady) >>> 0;
    return this.needed[0];
  }
}
