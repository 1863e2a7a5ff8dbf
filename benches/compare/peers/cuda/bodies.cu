// One body a thread, with its strength beside its position. A warp's threads all read one other body at a time.

KERNEL advance(const float4 *__restrict__ old, float4 *__restrict__ next, float4 *__restrict__ velocity)
{
  int row = thread();
  if (row >= N) return;
  float4 here = old[row], speed = velocity[row];
  float x = 0, y = 0, z = 0;
#pragma unroll 16
  for (int slot = 0; slot < N; slot++) {
    float4 other = old[slot];
    float dx = other.x - here.x, dy = other.y - here.y, dz = other.z - here.z;
    float inverse = rsqrtf(0.01f + dx * dx + dy * dy + dz * dz);
    float scale = other.w * inverse * inverse * inverse;
    x += scale * dx;
    y += scale * dy;
    z += scale * dz;
  }
  velocity[row] = speed = make_float4(speed.x + 0.001f * x, speed.y + 0.001f * y, speed.z + 0.001f * z, 0);
  next[row] = make_float4(here.x + 0.001f * speed.x, here.y + 0.001f * speed.y, here.z + 0.001f * speed.z, here.w);
}
