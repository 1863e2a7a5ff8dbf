// Each spring kicks its two knots with atomics. Vectors are stored an axis at a time.

#define KNOTS (N * N)

KERNEL pull(const int *__restrict__ first, const int *__restrict__ second, const float *__restrict__ position,
            float *velocity)
{
  int link = thread();
  if (link >= 2 * N * (N - 1)) return;
  int from = first[link], to = second[link];
  float span[3], square = 0;
  for (int axis = 0; axis < 3; axis++) {
    span[axis] = position[axis * KNOTS + to] - position[axis * KNOTS + from];
    square += span[axis] * span[axis];
  }
  float tension = 0.1f * 100 * (1 - 0.01f * rsqrtf(square));
  for (int axis = 0; axis < 3; axis++) {
    atomicAdd(&velocity[axis * KNOTS + from], tension * span[axis]);
    atomicAdd(&velocity[axis * KNOTS + to], -tension * span[axis]);
  }
}

KERNEL drift(float *__restrict__ position, const float *__restrict__ velocity)
{
  if (thread() < 3 * KNOTS) position[thread()] += 0.001f * velocity[thread()];
}
