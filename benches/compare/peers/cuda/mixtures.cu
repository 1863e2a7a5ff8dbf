// `gather` reads parts that are sorted by mixture; `deal` and `divide` serve parts that move.

KERNEL compress(float *density, int step)
{
  if (thread() == 0) density[step % 64] += 1;
}

KERNEL gather(const int *__restrict__ starts, const float *__restrict__ fraction, const int *__restrict__ component,
              const float *__restrict__ density, float *__restrict__ mixed)
{
  int row = thread();
  if (row >= N) return;
  float mass = 0, volume = 0;
  for (int part = starts[row], end = starts[row + 1]; part < end; part++) {
    mass += fraction[part];
    volume += fraction[part] / density[component[part]];
  }
  mixed[row] = mass == 0 ? 0 : mass / volume;
}

KERNEL deal(int *__restrict__ mixture, const float *__restrict__ fraction, const int *__restrict__ component,
            const float *__restrict__ density, float2 *totals, int step)
{
  int part = thread();
  if (part >= 8 * N) return;
  int row = whole(part, 4 + step) % N;
  mixture[part] = row;
  atomicAdd(&totals[row].x, fraction[part]);
  atomicAdd(&totals[row].y, fraction[part] / density[component[part]]);
}

KERNEL divide(float2 *__restrict__ totals, float *__restrict__ mixed)
{
  int row = thread();
  if (row >= N) return;
  float2 total = totals[row];
  mixed[row] = total.x == 0 ? 0 : total.x / total.y;
  totals[row] = make_float2(0, 0);
}
