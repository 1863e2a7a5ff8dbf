// Opens the reader's GPU, and finds out how to make its arithmetic exact.

import { formatCount } from "../values/format.js";
import { toFloat } from "../values/words.js";

/** The plan's limits, each with its names in WebGPU and what it means to a reader. */
const LIMITS = /** @type {const} */ ([
  ["binding_bytes", "maxStorageBufferBindingSize", "bytes in one buffer"],
  ["binding_bytes", "maxBufferSize", "bytes in one buffer"],
  ["storage_bindings", "maxStorageBuffersPerShaderStage", "buffers in one shader"],
  ["workgroup_threads", "maxComputeInvocationsPerWorkgroup", "threads in a workgroup"],
  ["workgroup_threads", "maxComputeWorkgroupSizeX", "threads in a workgroup"],
  ["workgroup_bytes", "maxComputeWorkgroupStorageSize", "bytes of workgroup memory"],
]);

/** @param {Plan["limits"]} needed */
export async function openDevice(needed) {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) {
    const reason = isSecureContext
      ? "This browser has none, or has it switched off"
      : "Browsers offer it only over https";
    throw new Error(`The simulation runs on your own graphics card, through WebGPU. ${reason}.`);
  }
  /** @type {Record<string, number>} */
  const requiredLimits = {};
  for (const [need, limit, meaning] of LIMITS) {
    const [needs, has] = [needed[need], adapter.limits[limit]];
    if (has < needs) {
      throw new Error(
        `This device is too small: it allows ${formatCount(has)} ${meaning}, of ${formatCount(needs)} needed.`,
      );
    }
    requiredLimits[limit] = has;
  }
  const { vendor, architecture, description } = adapter.info;
  const name = description || `${vendor} ${architecture}`.trim() || "your GPU";
  return { device: await adapter.requestDevice({ requiredLimits }), name };
}

/**
 * Gives the first candidate under which the probe's results are the language's.
 * @param {GPUDevice} device
 * @param {Probe} probe
 * @returns {Promise<Arithmetic>}
 */
export async function chooseArithmetic(device, probe) {
  const layout = bindingLayout(device, [false, true]);
  const module = await compile(device, "the arithmetic probe", probe.source);
  const inputs = storageBuffer(device, probe.inputs.length);
  const outputs = storageBuffer(device, probe.expected.length + 1);
  device.queue.writeBuffer(inputs, 0, Uint32Array.from(probe.inputs));
  const group = bind(device, layout, [
    { buffer: uniformBuffer(device, new Uint32Array(ARGUMENT_STRIDE)) },
    inputs,
    outputs,
  ]);
  // Software compiles slowly, and seldom fuses. Metal takes it that no float is `nan`.
  const [isSoftware, isApple] = [device.adapterInfo?.isFallbackAdapter, device.adapterInfo?.vendor === "apple"];
  const lateness = (/** @type {Arithmetic} */ { fused, nan_by_bits }) =>
    2 * Number(nan_by_bits !== isApple) + Number(fused && isSoftware === true);
  let wrong = 0;
  for (const candidate of probe.candidates.toSorted((first, second) => lateness(first) - lateness(second))) {
    const pipeline = await makePipeline(device, layout, { module, constants: overrides(candidate) });
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(probe.workgroups);
    pass.end();
    const [words] = await readBack(device, encoder, [{ buffer: outputs, first: 0, words: probe.expected.length + 1 }]);
    wrong = probe.expected.findIndex((word, index) => word !== words[index]);
    if (wrong < 0) return { ...candidate, capped: words.at(-1) === 1 };
  }
  const first = 2 * Math.floor(wrong / probe.trials.length);
  const [a, b] = probe.inputs.slice(first, first + 2).map(toFloat);
  const mistake = `${probe.trials[wrong % probe.trials.length]} is wrong for a = ${a} and b = ${b}`;
  throw new Error(`This device failed the arithmetic probe, so it cannot give exact results: ${mistake}.`);
}

/** @param {Arithmetic} arithmetic */
export function overrides(arithmetic) {
  return Object.fromEntries(Object.entries(arithmetic).map(([name, on]) => [name, Number(on)]));
}

/**
 * @param {GPUDevice} device
 * @param {string} label
 * @param {string} code
 */
export async function compile(device, label, code) {
  const module = device.createShaderModule({ label, code });
  const error = (await module.getCompilationInfo()).messages.find((message) => message.type === "error");
  if (error) throw new Error(`The browser refused line ${error.lineNum} of ${label}: ${error.message}`);
  return module;
}

/**
 * Binding 0 is a uniform buffer, and storage buffers follow.
 * @param {GPUDevice} device
 * @param {boolean[]} writes Whether each storage buffer is written.
 */
export function bindingLayout(device, writes) {
  /** @type {GPUBufferBindingType[]} */
  const types = ["uniform", ...writes.map((written) => (written ? "storage" : "read-only-storage"))];
  const entries = types.map((type, binding) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } }));
  return device.createBindGroupLayout({ entries });
}

/**
 * @param {GPUDevice} device
 * @param {GPUBindGroupLayout} layout
 * @param {GPUProgrammableStage} compute
 */
export function makePipeline(device, layout, compute) {
  return device.createComputePipelineAsync({
    layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
    compute,
  });
}

/**
 * @param {GPUDevice} device
 * @param {GPUBindGroupLayout} layout
 * @param {[GPUBufferBinding, ...GPUBuffer[]]} resources
 */
export function bind(device, layout, [uniform, ...buffers]) {
  const resources = [uniform, ...buffers.map((buffer) => ({ buffer }))];
  return device.createBindGroup({ layout, entries: resources.map((resource, binding) => ({ binding, resource })) });
}

/**
 * @param {GPUDevice} device
 * @param {number} words
 */
export function storageBuffer(device, words) {
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  return device.createBuffer({ size: 4 * Math.max(1, words), usage });
}

/** The words from one dispatch's arguments to the next in a uniform buffer. */
export const ARGUMENT_STRIDE = 64;

/**
 * @param {GPUDevice} device
 * @param {Uint32Array<ArrayBuffer>} words
 */
export function uniformBuffer(device, words) {
  const buffer = device.createBuffer({
    size: words.byteLength,
    usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST,
  });
  device.queue.writeBuffer(buffer, 0, words);
  return buffer;
}

/**
 * Submits `encoder` at once, with copies of `ranges` at its end. Later work does not wait for them to be read.
 * @param {GPUDevice} device
 * @param {GPUCommandEncoder} encoder
 * @param {{buffer: GPUBuffer, first: number, words: number}[]} ranges
 */
export async function readBack(device, encoder, ranges) {
  const size = 4 * ranges.reduce((sum, { words }) => sum + words, 1);
  const staging = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  let end = 0;
  const ends = ranges.map(({ buffer, first, words }) => {
    encoder.copyBufferToBuffer(buffer, 4 * first, staging, 4 * end, 4 * words);
    end += words;
    return end;
  });
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  const all = new Uint32Array(staging.getMappedRange()).slice();
  staging.destroy();
  return ranges.map(({ words }, index) => all.subarray(ends[index] - words, ends[index]));
}
