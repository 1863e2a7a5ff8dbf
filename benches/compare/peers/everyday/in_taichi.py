"""The everyday workloads in Taichi."""

# Taichi refuses a kernel that is annotated as returning None.
# mypy: disable-error-code="no-untyped-def, no-untyped-call, untyped-decorator"

from typing import Any

import numpy as np
import taichi as ti

from ...inputs import CUTOFF, DIRECTIONS, PITCH, WEIGHTS, Inputs
from .. import Simulation, Ways, by_cell
from ..in_taichi import Field, scalars, vectors

# So many copies of the totals spread the atomic additions.
COPIES = 256


@ti.func
def wrap(i: ti.i32, n: Field) -> ti.i32:
    return ti.select(i < 0, i + n, ti.select(i >= n, i - n, i))


@ti.func
def around(f: Field, y: ti.i32, x: ti.i32) -> ti.f32:
    n = ti.static(f.shape[0])
    return f[y, wrap(x + 1, n)] + f[y, wrap(x - 1, n)] + f[wrap(y + 1, n), x] + f[wrap(y - 1, n), x] - 4 * f[y, x]


def lbm(inputs: Inputs, n: int) -> Simulation:
    both = [scalars(inputs["f"]), ti.field(ti.f32, inputs["f"].shape)]

    @ti.kernel
    def advance(old: Field, new: Field):
        for z, y, x in ti.ndrange(n, n, n):
            f, rho, u = ti.Vector.zero(ti.f32, 19), 0.0, ti.Vector.zero(ti.f32, 3)
            for q in ti.static(range(19)):
                way = ti.static(DIRECTIONS[q])
                f[q] = old[q, wrap(z - way[2], n), wrap(y - way[1], n), wrap(x - way[0], n)]
                rho += f[q]
                u += f[q] * ti.Vector(DIRECTIONS[q])
            u /= rho
            for q in ti.static(range(19)):
                along = 3 * u.dot(ti.Vector(DIRECTIONS[q]))
                settled = WEIGHTS[q] * rho * (1 + along + 0.5 * along * along - 1.5 * u.dot(u))
                new[q, z, y, x] = f[q] + 1.7 * (settled - f[q])

    def step(_: int) -> None:
        advance(*both)
        both.reverse()

    return Simulation(step, ti.sync, lambda: [by_cell(both[0].to_numpy())])


def maxwell(inputs: Inputs, n: int) -> Simulation:
    ez = scalars(inputs["ez"])
    ex, ey, hx, hy, hz = (ti.field(ti.f32, (n, n, n)) for _ in range(5))

    @ti.func
    def turn(ax: Field, ay: Field, az: Field, bx: Field, by: Field, bz: Field, cell: ti.math.ivec3, way: Field):
        z, y, x = cell
        z1, y1, x1 = wrap(z + way, n), wrap(y + way, n), wrap(x + way, n)
        bx[cell] = bx[cell] - 0.5 * (az[z, y1, x] - az[cell] - ay[z1, y, x] + ay[cell])
        by[cell] = by[cell] - 0.5 * (ax[z1, y, x] - ax[cell] - az[z, y, x1] + az[cell])
        bz[cell] = bz[cell] - 0.5 * (ay[z, y, x1] - ay[cell] - ax[z, y1, x] + ax[cell])

    @ti.kernel
    def advance():
        for cell in ti.grouped(ex):
            turn(ex, ey, ez, hx, hy, hz, cell, 1)
        for cell in ti.grouped(ex):
            turn(hx, hy, hz, ex, ey, ez, cell, -1)

    def read() -> list[Any]:
        return [by_cell([axis.to_numpy() for axis in field]) for field in ((ex, ey, ez), (hx, hy, hz))]

    return Simulation(lambda _: advance(), ti.sync, read)


def spots(inputs: Inputs, n: int) -> Simulation:
    both = [[scalars(np.ones((n, n), np.float32)), scalars(inputs["v"])], [ti.field(ti.f32, (n, n)) for _ in range(2)]]

    @ti.kernel
    def advance(u: Field, v: Field, new_u: Field, new_v: Field):
        ti.loop_config(block_dim=256)
        for y, x in u:
            made = u[y, x] * v[y, x] * v[y, x]
            new_u[y, x] = u[y, x] + 0.16 * around(u, y, x) - made + 0.035 * (1 - u[y, x])
            new_v[y, x] = v[y, x] + 0.08 * around(v, y, x) + made - 0.1 * v[y, x]

    def step(_: int) -> None:
        advance(*both[0], *both[1])
        both.reverse()

    return Simulation(step, ti.sync, lambda: [field.to_numpy() for field in both[0]])


def gradients(inputs: Inputs, n: int) -> Simulation:
    b = scalars(inputs["b"])
    x, r, p, q = (ti.field(ti.f32, (n, n)) for _ in range(4))

    @ti.kernel
    def begin() -> ti.f32:
        left = 0.0
        for i in ti.grouped(b):
            x[i], r[i], p[i] = 0, b[i], b[i]
            left += b[i] * b[i]
        return left

    @ti.kernel
    def turn(left: ti.f32) -> ti.f32:
        pq, now = 0.0, 0.0
        for i, k in b:
            q[i, k] = p[i, k] - 10 * around(p, i, k)
            pq += p[i, k] * q[i, k]
        for i in ti.grouped(b):
            x[i], r[i] = x[i] + left / pq * p[i], r[i] - left / pq * q[i]
            now += r[i] * r[i]
        for i in ti.grouped(b):
            p[i] = r[i] + now / left * p[i]
        return now

    def step(_: int) -> None:
        left = begin()
        enough = 1e-10 * left
        while left > enough:
            left = turn(left)

    return Simulation(step, ti.sync, lambda: [x.to_numpy()])


def clusters(inputs: Inputs, n: int) -> Simulation:
    points, centres = vectors(inputs["place"]), vectors(inputs["place"][:, :16])
    totals, nearest = ti.Vector.field(4, ti.f32, (COPIES, 16)), ti.field(ti.i32, n)

    @ti.kernel
    def advance():
        for i in ti.grouped(totals):
            totals[i] = 0
        for i in points:
            best, least, p = 0, 1e9, points[i]
            for k in range(16):
                square = (centres[k] - p).norm_sqr()
                if square < least:
                    best, least = k, square
            nearest[i] = best
            totals[i & (COPIES - 1), best] += ti.Vector([p.x, p.y, p.z, 1.0])
        for k in centres:
            total = ti.Vector.zero(ti.f32, 4)
            for copy in range(COPIES):
                total += totals[copy, k]
            centres[k] = total.xyz / total.w

    return Simulation(lambda _: advance(), ti.sync, lambda: [centres.to_numpy()])


def jelly(inputs: Inputs, n: int) -> Simulation:
    x, v, j = vectors(inputs["x"]), vectors(inputs["v"]), scalars(np.ones(2 * n * n, np.float32))
    c, grid = ti.Matrix.field(2, 2, ti.f32, 2 * n * n), ti.Vector.field(3, ti.f32, (n, n))
    dx, dt, volume = 1 / n, 0.0256 / n, 0.25 / n**2

    @ti.kernel
    def advance():
        for i in ti.grouped(grid):
            grid[i] = 0
        for p in x:
            base = int(x[p] * n - 0.5)
            f = x[p] * n - base
            spline = [0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2]
            for i, k in ti.static(ti.ndrange(3, 3)):
                apart = (ti.Vector([i, k]) - f) * dx
                push = volume * (v[p] + c[p] @ apart) - dt * 1600 * volume * n * n * (j[p] - 1) * apart
                grid[base + ti.Vector([i, k])] += spline[i].x * spline[k].y * ti.Vector([push.x, push.y, volume])
        for i, k in grid:
            got = grid[i, k]
            u = ti.select(got.z > 0, got.xy / got.z, 0.0)
            u.y -= dt * 9.8
            if (i < 3 and u.x < 0) or (i > n - 3 and u.x > 0):
                u.x = 0
            if (k < 3 and u.y < 0) or (k > n - 3 and u.y > 0):
                u.y = 0
            grid[i, k].xy = u
        for p in x:
            base = int(x[p] * n - 0.5)
            f = x[p] * n - base
            spline = [0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2]
            u, m = ti.Vector.zero(ti.f32, 2), ti.Matrix.zero(ti.f32, 2, 2)
            for i, k in ti.static(ti.ndrange(3, 3)):
                there = spline[i].x * spline[k].y * grid[base + ti.Vector([i, k])].xy
                u += there
                m += 4 * n * there.outer_product(ti.Vector([i, k]) - f)
            v[p], x[p], j[p], c[p] = u, x[p] + dt * u, j[p] * (1 + dt * m.trace()), m

    return Simulation(lambda _: advance(), ti.sync, lambda: [x.to_numpy(), v.to_numpy()])


def splash(inputs: Inputs, n: int, axes: int) -> Simulation:
    x, v, j = vectors(inputs["x"]), vectors(inputs["v"]), scalars(np.ones(n**axes, np.float32))
    c, dt = ti.Matrix.field(axes, axes, ti.f32, n**axes), 0.0256 / n
    speed, mass = ti.Vector.field(axes, ti.f32, (n,) * axes), ti.field(ti.f32, (n,) * axes)

    @ti.func
    def weight(f: Field, offset: Field) -> ti.f32:
        spline = [0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2]
        product = 1.0
        for axis in ti.static(range(axes)):
            product *= spline[offset[axis]][axis]
        return product

    @ti.kernel
    def advance():
        for node in ti.grouped(mass):
            speed[node], mass[node] = 0, 0
        for p in x:
            base = int(x[p] * n - 0.5)
            f, u = x[p] * n - base, v[p]
            affine = c[p] / n - ti.Matrix.identity(ti.f32, axes) * dt * 1600 * n * (j[p] - 1)
            for offset in ti.static(ti.grouped(ti.ndrange(*(3,) * axes))):
                speed[base + offset] += weight(f, offset) * (u + affine @ (offset - f))
                mass[base + offset] += weight(f, offset)
        for node in ti.grouped(mass):
            u = ti.select(mass[node] > 0, speed[node] / mass[node], 0.0)
            u.y -= dt * 9.8
            speed[node] = ti.select((node < 3) & (u < 0) | (node > n - 3) & (u > 0), 0.0, u)
        for p in x:
            base = int(x[p] * n - 0.5)
            f, u, m = x[p] * n - base, ti.Vector.zero(ti.f32, axes), ti.Matrix.zero(ti.f32, axes, axes)
            for offset in ti.static(ti.grouped(ti.ndrange(*(3,) * axes))):
                there = weight(f, offset) * speed[base + offset]
                u += there
                m += 4 * n * there.outer_product(offset - f)
            v[p], x[p], j[p], c[p] = u, x[p] + dt * u, j[p] * (1 + dt * m.trace()), m

    return Simulation(lambda _: advance(), ti.sync, lambda: [x.to_numpy(), v.to_numpy()])


def atoms(inputs: Inputs, n: int) -> Simulation:
    """Each cell has room for more atoms than can crowd into it, and a copy of their places."""
    position, velocity, box = vectors(inputs["position"]), vectors(inputs["velocity"]), n * PITCH
    side, room = int(box / CUTOFF), 40
    counts, origin = ti.field(ti.i32, (side,) * 3), ti.field(ti.i32, (side, side, side, room))
    placed = ti.Vector.field(3, ti.f32, (side, side, side, room))

    @ti.kernel
    def advance():
        for cell in ti.grouped(counts):
            counts[cell] = 0
        for atom in position:
            position[atom] = position[atom] + 0.005 * velocity[atom]
            home = ti.floor(position[atom] * (side / box), ti.i32) % side
            slot = ti.atomic_add(counts[home], 1)
            placed[home, slot], origin[home, slot] = position[atom], atom
        for atom in position:
            here, force = position[atom], ti.Vector.zero(ti.f32, 3)
            home = ti.floor(here * (side / box), ti.i32)
            for offset in ti.grouped(ti.ndrange((-1, 2), (-1, 2), (-1, 2))):
                cell = (home + offset) % side
                for slot in range(counts[cell]):
                    apart = placed[cell, slot] - here
                    apart -= box * ti.round(apart * (1 / box))
                    if apart.norm_sqr() < CUTOFF**2 and origin[cell, slot] != atom:
                        inverse = 1 / apart.norm_sqr()
                        force += inverse**4 * (24 - 48 * inverse**3) * apart
            velocity[atom] = velocity[atom] + 0.005 * force

    return Simulation(lambda _: advance(), ti.sync, lambda: [position.to_numpy(), velocity.to_numpy()])


WAYS: Ways = {
    "lbm": {"two buffers": lbm},
    "maxwell": {"in place": maxwell},
    "spots": {"two buffers": spots},
    "gradients": {"a launch a round": gradients},
    "clusters": {"atomics": clusters},
    "jelly": {"atomics": jelly},
    "splash": {"atomics": splash},
    "atoms": {"cells": atoms},
}
