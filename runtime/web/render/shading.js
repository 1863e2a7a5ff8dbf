// The GLSL that every layer's shaders begin with: fetching, projecting, lighting, and how a fragment is written.

import { SHEET_WIDTH } from "./gl.js";

/** @import { Shader } from "./gl.js" */

const COMMON = `
precision highp float;
precision highp int;
precision highp usampler2D;
precision highp sampler3D;

// Toward the eye and the light; and a CSS pixel across, up and in depth, in clip space.
uniform vec3 eye, light, pixel;
uniform bool solid;
// Whether anything that was fetched is infinite or nan.
bool missing = false;

// A list of one word stands for any number of them.
uint word(usampler2D list, int at) {
  return texelFetch(list, min(ivec2(at % ${SHEET_WIDTH}, at / ${SHEET_WIDTH}), textureSize(list, 0) - 1), 0).x;
}

float number(usampler2D list, int at) {
  uint bits = word(list, at);
  if ((bits & 0x7f800000u) != 0x7f800000u) return uintBitsToFloat(bits);
  missing = true;
  return 0.0;
}

vec4 colour_of(usampler2D list, int at) {
  return vec4((uvec4(word(list, at)) >> uvec4(0, 8, 16, 24)) & 255u) / 255.0;
}

// Scales first, since the square of a length in a galaxy or an atom is no float.
vec3 direction(vec3 along) {
  float most = max(abs(along.x), max(abs(along.y), abs(along.z)));
  return most > 0.0 ? normalize(along / most) : vec3(0);
}
`;

const VERTEX = `
uniform mat3 to_clip;
uniform vec3 origin, origin_in_clip;
uniform vec2 logarithmic;
uniform usampler2D order;
uniform bool sorted;
uniform int vertices;
flat out int drawn;

vec3 project(vec3 point) {
  for (int axis = 0; axis < 2; axis++) {
    if (logarithmic[axis] == 0.0) continue;
    missing = missing || point[axis] <= 0.0;
    point[axis] = log2(point[axis]) * 0.30103;
  }
  vec3 clip = to_clip * (point - origin) + origin_in_clip;
  return solid ? clip : vec3(clip.xy, 0);
}

// One of the six corners of the two triangles that make a square.
ivec2 square_corner(int corner) { return ivec2(0x16, 0x34) >> corner & 1; }

// Each layer says where a corner of an item lies, in clip space.
vec3 place(int item, int corner);

void main() {
  int at = gl_VertexID / vertices;
  drawn = sorted ? int(word(order, at)) : at;
  vec3 clip = place(drawn, gl_VertexID % vertices);
  gl_Position = vec4(missing ? vec3(2) : clip, 1);
}
`;

const FRAGMENT = `
uniform float opacity;
// The least and greatest opacity that this pass draws.
uniform vec2 kept;
uniform int batch;
flat in int drawn;
#ifdef PICKING
out uvec2 result;
#else
out vec4 result;
#endif

// Both sides of a surface are lit alike. Near an outline, a smooth normal may turn away while its face is still seen.
vec4 lit(vec4 colour, vec3 normal) {
  normal *= clamp(dot(normal, eye) * 5.0, -1.0, 1.0);
  return vec4(min(colour.rgb * (0.4 + 0.72 * max(dot(normal, light), 0.0)), 1.0), colour.a);
}

// Takes a colour that is multiplied by its opacity.
void emit_as_is(vec4 colour, float depth) {
#ifdef PICKING
  result = uvec2(uint(batch + 1) << 24 | uint(drawn), floatBitsToUint(depth));
#else
  result = colour;
#endif
}

void emit(vec4 colour, float coverage, float depth) {
  float alpha = colour.a * opacity;
  if (alpha < kept.x || alpha > kept.y || coverage <= 0.0) discard;
  emit_as_is(vec4(colour.rgb, 1) * alpha * coverage, depth);
}
`;

/** @typedef {{drawing: Shader, picking: Shader}} Shaders */

/**
 * @param {string} varyings Each as `vec4 tint;`, which the vertex shader writes and the fragment shader reads.
 * @param {string} vertex Defines `place`.
 * @param {string} fragment Defines `main`.
 * @returns {Shaders}
 */
export function shaders(varyings, vertex, fragment) {
  const passed = (/** @type {string} */ way) => varyings.replace(/\w+ \w+;/g, `${way} $&`);
  const variant = (/** @type {string} */ define) => ({
    vertex: `#version 300 es\n${COMMON}${VERTEX}${passed("out")}${vertex}`,
    fragment: `#version 300 es\n${define}${COMMON}${FRAGMENT}${passed("in")}${fragment}`,
  });
  return { drawing: variant(""), picking: variant("#define PICKING\n") };
}
