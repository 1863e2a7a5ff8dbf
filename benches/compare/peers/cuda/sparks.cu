// Sparks stay in their slots, and new ones take theirs from a list of the free.

#define SLOTS (2 * N)
#define BIRTHS (N / 50)

struct Pool { int free, used; };

KERNEL fly(float *__restrict__ position, float *__restrict__ velocity, int *__restrict__ life, int *spare, Pool *pool)
{
  int slot = thread();
  if (slot >= pool->used || life[slot] == 0) return;
  position[slot] += 0.01f * velocity[slot];
  position[SLOTS + slot] += 0.01f * (velocity[SLOTS + slot] -= 0.01f * 9.81f);
  if (--life[slot] == 0) spare[atomicAdd(&pool->free, 1)] = slot;
}

KERNEL emit(float *position, float *velocity, int *life, const int *spare, const Pool *pool, int step)
{
  int born = thread();
  if (born >= BIRTHS) return;
  int listed = pool->free - 1 - born;
  int slot = listed >= 0 ? spare[listed] : pool->used - 1 - listed;
  position[slot] = position[SLOTS + slot] = 0;
  velocity[slot] = (whole(born, 2 * step + 1) / 16777216.0f - 0.5f) * 2;
  velocity[SLOTS + slot] = 5;
  life[slot] = 1 + whole(born, 2 * step + 2) % 99;
}

KERNEL settle(Pool *pool)
{
  if (thread() != 0) return;
  pool->used += max(BIRTHS - pool->free, 0);
  pool->free = max(pool->free - BIRTHS, 0);
}
