// The one WebGL context that all charts draw through. Shaders have no vertex buffers: they fetch from textures.

import { make } from "../dom.js";

/** Half floats in a box of cells, x fastest, with one or four to a cell. */
/** @typedef {{size: number[], halves: Uint16Array, channels: number}} Voxels */
/** A list of words is a `usampler2D`, which `word` in shading.js reads. */
/** @typedef {number | boolean | number[] | Uint32Array | Float32Array | Voxels | WebGLTexture} Uniform */
/** @typedef {{name: string, type: number, at: WebGLUniformLocation | null}} Declared */
/** @typedef {{vertex: string, fragment: string}} Shader */
/** @typedef {Map<string, {texture: WebGLTexture, holds: Uniform | null}>} Textures */

export const SHEET_WIDTH = 4096;
/** @type {Context | null} */
let shared = null;

/** A context that was lost is replaced, and whoever drew through it uploads again. */
export function context() {
  if (!shared || shared.gl.isContextLost()) shared = new Context();
  return shared;
}

class Context {
  constructor() {
    this.canvas = make("canvas", { width: "1", height: "1" });
    const gl = this.canvas.getContext("webgl2");
    if (!gl) throw new Error("Charts are drawn through WebGL 2, which this browser does not offer.");
    this.gl = gl;
    /** @type {Map<string, {program: WebGLProgram, uniforms: Declared[]}>} */
    this.programs = new Map();
    /** @type {WeakMap<object, Textures>} */
    this.textures = new WeakMap();
    /** What lies at each pixel, and how deep. */
    this.hits = { framebuffer: gl.createFramebuffer(), texture: gl.createTexture(), depth: gl.createRenderbuffer() };
    this.hitsSize = "";
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 2);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    gl.depthFunc(gl.LEQUAL);
  }

  /**
   * Clears the canvas, or else the hits, and draws in its lower left corner from now on. It never shrinks.
   * @param {number[]} size
   * @param {boolean} picking
   */
  begin([width, height], picking) {
    const { gl, canvas } = this;
    if (canvas.width < width) canvas.width = width;
    if (canvas.height < height) canvas.height = height;
    gl.bindFramebuffer(gl.FRAMEBUFFER, picking ? this.hits.framebuffer : null);
    gl.viewport(0, 0, width, height);
    gl.depthMask(true);
    if (picking) {
      this.fitHits();
      gl.disable(gl.BLEND);
      gl.clearBufferuiv(gl.COLOR, 0, [0, 0, 0, 0]);
    } else {
      gl.enable(gl.BLEND);
      gl.clear(gl.COLOR_BUFFER_BIT);
    }
    gl.clear(gl.DEPTH_BUFFER_BIT);
  }

  fitHits() {
    const { gl, hits } = this;
    const { width, height } = this.canvas;
    if (this.hitsSize === `${width} ${height}`) return;
    this.hitsSize = `${width} ${height}`;
    this.bind(gl.TEXTURE_2D, hits.texture, gl.NEAREST);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RG32UI, width, height, 0, gl.RG_INTEGER, gl.UNSIGNED_INT, null);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, hits.texture, 0);
    gl.bindRenderbuffer(gl.RENDERBUFFER, hits.depth);
    gl.renderbufferStorage(gl.RENDERBUFFER, gl.DEPTH_COMPONENT24, width, height);
    gl.framebufferRenderbuffer(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.RENDERBUFFER, hits.depth);
  }

  /**
   * Makes a shader current. A list is uploaded only if it is another than `owner` last gave under that key and name.
   * @param {Shader} shader
   * @param {Record<string, Uniform>} values
   * @param {object} owner
   * @param {string} key
   */
  use(shader, values, owner, key) {
    const { gl } = this;
    const { program, uniforms } = this.program(shader);
    /** @type {Textures} */
    const textures = this.textures.get(owner) ?? new Map();
    this.textures.set(owner, textures);
    gl.useProgram(program);
    let unit = 0;
    for (const { name, type, at } of uniforms) {
      const value = /** @type {any} */ (values[name]);
      if (value === undefined) throw new Error(`A shader was given no ${name}.`);
      if (type === gl.FLOAT) gl.uniform1f(at, value);
      else if (type === gl.INT || type === gl.BOOL) gl.uniform1i(at, Number(value));
      else if (type === gl.FLOAT_VEC2) gl.uniform2fv(at, value);
      else if (type === gl.FLOAT_VEC3) gl.uniform3fv(at, value);
      else if (type === gl.FLOAT_MAT3) gl.uniformMatrix3fv(at, true, value);
      else {
        gl.activeTexture(gl.TEXTURE0 + unit);
        gl.uniform1i(at, unit++);
        this.sample(textures, `${key} ${name}`, value);
      }
    }
  }

  /**
   * @param {Textures} textures
   * @param {string} key
   * @param {Uint32Array | Float32Array | Voxels | WebGLTexture} value
   */
  sample(textures, key, value) {
    const { gl } = this;
    if (value instanceof WebGLTexture) return gl.bindTexture(gl.TEXTURE_2D, value);
    const held = textures.get(key) ?? { texture: gl.createTexture(), holds: null };
    const source = /** @type {Uint32Array | Float32Array | Voxels} */ (value);
    textures.set(key, held);
    if ("halves" in source) this.bind(gl.TEXTURE_3D, held.texture, gl.LINEAR);
    else this.bind(gl.TEXTURE_2D, held.texture, gl.NEAREST);
    if (held.holds === source) return;
    held.holds = source;
    if ("halves" in source) this.uploadVoxels(source);
    else this.uploadSheet(new Uint32Array(source.buffer, source.byteOffset, source.length));
  }

  /**
   * @param {number} target
   * @param {WebGLTexture} texture
   * @param {number} filter
   */
  bind(target, texture, filter) {
    const { gl } = this;
    gl.bindTexture(target, texture);
    for (const name of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(target, name, filter);
    for (const name of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T, gl.TEXTURE_WRAP_R]) {
      gl.texParameteri(target, name, gl.CLAMP_TO_EDGE);
    }
  }

  /** @param {Uint32Array} words */
  uploadSheet(words) {
    const { gl } = this;
    const [whole, rest] = [Math.floor(words.length / SHEET_WIDTH), words.length % SHEET_WIDTH];
    const [width, height] = [whole ? SHEET_WIDTH : Math.max(1, rest), Math.max(1, whole + Math.sign(rest))];
    const [target, format, type] = [gl.TEXTURE_2D, gl.RED_INTEGER, gl.UNSIGNED_INT];
    gl.texImage2D(target, 0, gl.R32UI, width, height, 0, format, type, null);
    if (whole) gl.texSubImage2D(target, 0, 0, 0, width, whole, format, type, words);
    if (rest) gl.texSubImage2D(target, 0, 0, whole, rest, 1, format, type, words, whole * SHEET_WIDTH);
  }

  /** @param {Voxels} voxels */
  uploadVoxels({ size: [x, y, z], halves, channels }) {
    const { gl } = this;
    const [stored, format] = channels === 4 ? [gl.RGBA16F, gl.RGBA] : [gl.R16F, gl.RED];
    gl.texImage3D(gl.TEXTURE_3D, 0, stored, x, y, z, 0, format, gl.HALF_FLOAT, halves);
  }

  /** @param {Shader} shader */
  program({ vertex, fragment }) {
    const { gl } = this;
    const known = this.programs.get(vertex + fragment);
    if (known) return known;
    const program = gl.createProgram();
    const stages = [vertex, fragment].map((source, stage) => {
      const shader = /** @type {WebGLShader} */ (gl.createShader(stage ? gl.FRAGMENT_SHADER : gl.VERTEX_SHADER));
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
      return shader;
    });
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS) && !gl.isContextLost()) {
      const logs = [...stages.map((shader) => gl.getShaderInfoLog(shader)), gl.getProgramInfoLog(program)];
      throw new Error(`The browser refused a shader: ${logs.join(" ")}`);
    }
    const uniforms = Array.from({ length: gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS) }, (_, index) => {
      const { name, type } = /** @type {WebGLActiveInfo} */ (gl.getActiveUniform(program, index));
      return { name, type, at: gl.getUniformLocation(program, name) };
    });
    this.programs.set(vertex + fragment, { program, uniforms });
    return { program, uniforms };
  }
}
