// A thread climbs eight cells along z, keeping that axis's neighbours in registers.

KERNEL advance(const float *__restrict__ old, float *__restrict__ next)
{
  int x = thread() % N, y = thread() / N % N, first = thread() / (N * N) * 8;
  if (first >= N) return;
  int west = x > 0, east = x < N - 1, south = y > 0 ? N : 0, north = y < N - 1 ? N : 0;
  int cell = (first * N + y) * N + x;
  float below = old[first > 0 ? cell - N * N : cell], here = old[cell];
#pragma unroll
  for (int climbed = 0; climbed < 8; climbed++, cell += N * N) {
    if (N % 8 != 0 && first + climbed >= N) return;
    float above = old[first + climbed < N - 1 ? cell + N * N : cell];
    float around = (old[cell - west] + old[cell + east]) + (old[cell - south] + old[cell + north]) + (below + above);
    next[cell] = here + 0.125f * (around - 6 * here);
    below = here;
    here = above;
  }
}
