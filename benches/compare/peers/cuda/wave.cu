// One cell a thread.

KERNEL advance(const float *__restrict__ old, float *__restrict__ next, float *__restrict__ velocity, float *highest,
               int watch)
{
  unsigned cell = thread(), x = cell % N, y = cell / N;
  if (y >= N) return;
  float around = (old[y * N + (x + N - 1) % N] + old[y * N + (x + 1) % N])
               + (old[(y + N - 1) % N * N + x] + old[(y + 1) % N * N + x]);
  float speed = velocity[cell] + 0.3f * (around - 4 * old[cell]);
  float height = old[cell] + 0.7f * speed;
  velocity[cell] = speed;
  next[cell] = height;
  // The highest is never negative, so its bits order as integers do.
  if (watch && height > *highest) atomicMax((int *)highest, __float_as_int(height));
}
