// Gathers dispatches into submissions that are short, and that prove that they ended; see `runtime/src/gpu/fence.rs`.

import { bind, bindingLayout, compile, makePipeline, readBack, storageBuffer, uniformBuffer } from "./device.js";
import { Timing } from "./timing.js";

/** @import { Share } from "./timing.js" */

/** A submission ends after this many dispatches, if its time has not ended it. */
const MOST_DISPATCHES = 2048;

export class Queue {
  /**
   * @param {GPUDevice} device
   * @param {Built} built
   */
  static async open(device, built) {
    const [layout, ended] = [bindingLayout(device, [true]), storageBuffer(device, 1)];
    const pipeline = await makePipeline(device, layout, { module: await compile(device, "the fence", built.fence) });
    const group = bind(device, layout, [{ buffer: uniformBuffer(device, new Uint32Array(8)) }, ended]);
    const delays = [];
    while (delays.length < 3) {
      const asked = performance.now();
      await readBack(device, device.createCommandEncoder(), []);
      delays.push(performance.now() - asked);
    }
    return new Queue(device, new Timing(built, Math.min(...delays)), { pipeline, group, ended });
  }

  /**
   * @param {GPUDevice} device
   * @param {Timing} timing
   * @param {{pipeline: GPUComputePipeline, group: GPUBindGroup, ended: GPUBuffer}} fence
   */
  constructor(device, timing, fence) {
    this.device = device;
    this.timing = timing;
    this.fence = fence;
    this.made = 0;
    /** @type {{encoder: GPUCommandEncoder, pass: GPUComputePassEncoder, shares: Share[], time: number} | null} */
    this.open = null;
    /** @type {{shares: Share[], ended: Promise<void>}[]} The submissions that have not ended. */
    this.ahead = [];
    this.lastEnded = 0;
  }

  /** @param {Share} share */
  hasRoomFor(share) {
    const { open, timing } = this;
    return !open || (open.shares.length < MOST_DISPATCHES && open.time + timing.time(share) <= timing.budget);
  }

  /**
   * @param {Share} share
   * @param {GPUComputePipeline} pipeline
   * @param {GPUBindGroup} group
   * @param {[number, number, number]} workgroups
   */
  add(share, pipeline, group, workgroups) {
    if (!this.open) {
      const encoder = this.device.createCommandEncoder();
      this.open = { encoder, pass: encoder.beginComputePass(), shares: [], time: 0 };
    }
    const { open } = this;
    open.pass.setPipeline(pipeline);
    open.pass.setBindGroup(0, group);
    open.pass.dispatchWorkgroups(...workgroups);
    open.shares.push(share);
    open.time += this.timing.time(share);
  }

  /** Submits what has been added, and waits until less than a submission's time is ahead of the device. */
  async submit() {
    if (!this.open) return;
    const { device, timing, ahead } = this;
    const { encoder, pass, shares } = this.open;
    pass.setPipeline(this.fence.pipeline);
    pass.setBindGroup(0, this.fence.group);
    pass.dispatchWorkgroups(1);
    pass.end();
    device.queue.submit([encoder.finish()]);
    this.open = null;
    this.made++;
    const submitted = performance.now();
    const ended = device.queue.onSubmittedWorkDone().then(() => {
      timing.learn(shares, performance.now() - Math.max(submitted, this.lastEnded));
      this.lastEnded = performance.now();
      ahead.shift();
    });
    ahead.push({ shares, ended });
    while (timing.total(ahead.flatMap((submission) => submission.shares)) >= timing.budget) await ahead[0].ended;
  }

  /**
   * As `readBack`, but throws unless every submission before it ran to its end.
   * @param {GPUCommandEncoder} encoder
   * @param {{buffer: GPUBuffer, first: number, words: number}[]} ranges
   */
  async read(encoder, ranges) {
    const { made, fence } = this;
    const parts = await readBack(this.device, encoder, [...ranges, { buffer: fence.ended, first: 0, words: 1 }]);
    if (parts.pop()?.[0] === made >>> 0) return parts;
    throw new Error("The system stopped the GPU in the middle of a step, as it does when work takes too long.");
  }
}
