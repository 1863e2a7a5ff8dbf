// Stands in front of each workload's kernels, after the definition of `N`.

#define KERNEL extern "C" __global__ void

__device__ inline int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline int whole(unsigned row, unsigned stream)
{
  unsigned h = row * 0x9e3779b1u + stream * 0x85ebca77u;
  h = (h ^ (h >> 15)) * 0x2c1b3c6du;
  h = (h ^ (h >> 12)) * 0x297a2d39u;
  return (h ^ (h >> 15)) >> 8;
}
