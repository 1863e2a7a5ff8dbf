// Learns how long each shader takes, as `runtime/src/gpu/timing.rs` does and explains.

/** The milliseconds that a submission should take at most, beyond the browser's own delay. */
const BUDGET = 40;
const MOST_FALL = 16;
const WAVES = 2.5;
export const ARGUMENT = { first: 3, end: 4, stride: 7 };

/** @typedef {{dispatch: number, fraction: number}} Share A dispatch, or a part of one. */

export class Timing {
  /**
   * @param {Built} built
   * @param {number} delay The milliseconds that the browser takes to answer when the device is idle.
   */
  constructor({ plan, costs }, delay) {
    this.budget = BUDGET + 2 * delay;
    this.speeds = plan.shaders.map(() => ({ leastCost: Infinity, timePerCost: 0, latency: 0 }));
    this.loads = plan.dispatches.map((dispatch, index) => ({
      speed: this.speeds[dispatch.shader],
      cost: Math.max(1, costs[index]),
      workgroups: dispatch.arguments[ARGUMENT.end] - dispatch.arguments[ARGUMENT.first],
    }));
    for (const { speed, cost, workgroups } of this.loads) {
      speed.leastCost = Math.min(speed.leastCost, cost / workgroups);
      speed.timePerCost = (1.01 * this.budget) / speed.leastCost;
    }
  }

  /** @param {Share} share */
  time({ dispatch, fraction }) {
    const { speed, cost } = this.loads[dispatch];
    return fraction * cost * speed.timePerCost;
  }

  /** @param {Share[]} shares */
  total(shares) {
    return shares.reduce((sum, share) => sum + this.time(share), 0);
  }

  /**
   * The number of parts that a dispatch needs, which is a power of two.
   * @param {number} dispatch
   */
  parts(dispatch) {
    const { speed, workgroups } = this.loads[dispatch];
    const allowed = Math.max(this.budget, WAVES * speed.latency);
    return powerOfTwoFrom(Math.min(workgroups, Math.ceil(this.time({ dispatch, fraction: 1 }) / allowed)));
  }

  /**
   * Each part is sized when it is asked for, and is the workgroups `first`, `first + stride` and so on.
   * @param {number} dispatch
   */
  *eachPart(dispatch) {
    const all = this.loads[dispatch].workgroups;
    const whole = powerOfTwoFrom(all);
    for (let done = 0; done < whole; ) {
      const size = Math.min(whole / this.parts(dispatch), done & -done || whole);
      const stride = whole / size;
      let first = 0;
      for (let bit = 1; bit < stride; bit *= 2) first = 2 * first + Number(((done / size) & bit) !== 0);
      done += size;
      const workgroups = Math.ceil((all - first) / stride);
      if (first < all) yield { first, stride, workgroups, share: { dispatch, fraction: workgroups / all } };
    }
  }

  /**
   * Whether one workgroup of a dispatch would overrun the budget, where another dispatch of its shader does less.
   * @param {number} dispatch
   */
  shouldAvoid(dispatch) {
    const { speed, cost, workgroups } = this.loads[dispatch];
    return cost / workgroups > speed.leastCost && (cost / workgroups) * speed.timePerCost > this.budget;
  }

  /**
   * @param {Share[]} shares
   * @param {number} milliseconds What they took together.
   */
  learn(shares, milliseconds) {
    const factor = Math.max(1 / MOST_FALL, milliseconds / this.total(shares));
    const isAlone = shares.length === 1 && shares[0].fraction * this.loads[shares[0].dispatch].workgroups < 1.5;
    for (const speed of new Set(shares.map(({ dispatch }) => this.loads[dispatch].speed))) {
      speed.timePerCost = Math.max(speed.timePerCost * factor, 1e-12 / speed.leastCost);
      speed.latency = isAlone ? milliseconds : Math.min(speed.latency, milliseconds);
    }
  }
}

/** @param {number} least */
function powerOfTwoFrom(least) {
  return 2 ** (32 - Math.clz32(Math.max(1, least) - 1));
}
