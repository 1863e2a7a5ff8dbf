// A counting sort into cells as wide as the reach; a particle that leaves the box counts in the nearest cell.
// A cell's count is kept one place late, so that the running sum of the counts gives each cell's start.

#define ROWS (N * N * N)
#define SIDE ((N + 1) / 2)

__device__ inline int cell_along(float place) { return min(max((int)floorf(place * 0.5f), 0), SIDE - 1); }

__device__ inline int cell_of(float x, float y, float z)
{
  return (cell_along(z) * SIDE + cell_along(y)) * SIDE + cell_along(x);
}

KERNEL drift(float *__restrict__ position, const float *__restrict__ velocity, int *counts)
{
  int row = thread();
  if (row >= ROWS) return;
  float point[3];
  for (int axis = 0; axis < 3; axis++) point[axis] = position[axis * ROWS + row] += 0.01f * velocity[axis * ROWS + row];
  atomicAdd(&counts[cell_of(point[0], point[1], point[2]) + 1], 1);
}

KERNEL place(const float *__restrict__ position, int *counts, const int *__restrict__ starts, float4 *placed)
{
  int row = thread();
  if (row >= ROWS) return;
  float4 point = make_float4(position[row], position[ROWS + row], position[2 * ROWS + row], __int_as_float(row));
  int cell = cell_of(point.x, point.y, point.z);
  placed[starts[cell] + atomicAdd(&counts[cell + 1], -1) - 1] = point;
}

KERNEL weigh(const float4 *__restrict__ placed, const int *__restrict__ starts, float *__restrict__ crowding)
{
  if (thread() >= ROWS) return;
  float4 here = placed[thread()];
  int x = cell_along(here.x), y = cell_along(here.y), z = cell_along(here.z);
  float total = 0;
  for (int plane = max(z - 1, 0); plane < min(z + 2, SIDE); plane++) {
    for (int line = max(y - 1, 0); line < min(y + 2, SIDE); line++) {
      const int *cells = starts + (plane * SIDE + line) * SIDE;
      for (int slot = cells[max(x - 1, 0)], end = cells[min(x + 2, SIDE)]; slot < end; slot++) {
        float4 other = placed[slot];
        float dx = other.x - here.x, dy = other.y - here.y, dz = other.z - here.z;
        float near = fmaxf(1 - (dx * dx + dy * dy + dz * dz) * 0.25f, 0);
        total += near * near * near;
      }
    }
  }
  crowding[__float_as_int(here.w)] = total;
}
