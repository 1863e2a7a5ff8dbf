"""The everyday workloads in Warp, but for `gradients`."""

# Warp reads `float(0)` as a variable and `0.0` as a constant, and its annotations are objects.
# ruff: noqa: UP018
# mypy: disable-error-code="untyped-decorator, valid-type, index, attr-defined"

from typing import Any

import warp as wp

from ...inputs import CUTOFF, DIRECTIONS, PITCH, WEIGHTS, Inputs
from .. import Simulation, Ways, by_cell
from ..in_warp import Cube, Floats, Integers, Pairs, Plane, Triples, around, kernel, launching, simulate, vectors, wrap

# So many copies of the totals spread the atomic additions.
COPIES = 256
Cubes, Totals, Matrices = wp.array4d(dtype=float), wp.array2d(dtype=wp.vec4), wp.array(dtype=wp.mat22)
Gathered, Speeds = wp.array2d(dtype=wp.vec3), wp.array2d(dtype=wp.vec2)
Parts = wp.types.vector(19, float)


def lbm(inputs: Inputs, n: int) -> Simulation:
    both = [wp.array(inputs["f"]), wp.zeros(inputs["f"].shape)]

    @kernel
    def advance(old: Cubes, fresh: Cubes) -> None:
        z, y, x = wp.tid()
        f = Parts()
        rho = float(0.0)
        u = wp.vec3()
        for q in range(wp.static(19)):
            way = wp.static(wp.vec3i(*DIRECTIONS[q]))
            f[q] = old[q, wrap(z - way[2], n), wrap(y - way[1], n), wrap(x - way[0], n)]
            rho += f[q]
            u += f[q] * wp.static(wp.vec3(*DIRECTIONS[q]))
        u = u / rho
        for q in range(wp.static(19)):
            along = 3.0 * wp.dot(u, wp.static(wp.vec3(*DIRECTIONS[q])))
            settled = wp.static(WEIGHTS[q]) * rho * (1.0 + along + 0.5 * along * along - 1.5 * wp.dot(u, u))
            fresh[q, z, y, x] = f[q] + 1.7 * (settled - f[q])

    turns = [launching((advance, (n, n, n), order)) for order in (both, both[::-1])]
    return simulate(turns, lambda turn: [by_cell(both[turn].numpy())])


def maxwell(inputs: Inputs, n: int) -> Simulation:
    e, h = [wp.zeros((n, n, n)), wp.zeros((n, n, n)), wp.array(inputs["ez"])], [wp.zeros((n, n, n)) for _ in range(3)]

    @kernel
    def turn(ax: Cube, ay: Cube, az: Cube, bx: Cube, by: Cube, bz: Cube, way: int) -> None:
        z, y, x = wp.tid()
        z1, y1, x1 = wrap(z + way, n), wrap(y + way, n), wrap(x + way, n)
        bx[z, y, x] = bx[z, y, x] - 0.5 * (az[z, y1, x] - az[z, y, x] - ay[z1, y, x] + ay[z, y, x])
        by[z, y, x] = by[z, y, x] - 0.5 * (ax[z1, y, x] - ax[z, y, x] - az[z, y, x1] + az[z, y, x])
        bz[z, y, x] = bz[z, y, x] - 0.5 * (ay[z, y, x1] - ay[z, y, x] - ax[z, y1, x] + ax[z, y, x])

    both = launching((turn, (n, n, n), [*e, *h, 1]), (turn, (n, n, n), [*h, *e, -1]))
    return simulate([both], lambda _: [by_cell([axis.numpy() for axis in field]) for field in (e, h)])


def spots(inputs: Inputs, n: int) -> Simulation:
    both = [[wp.ones((n, n)), wp.array(inputs["v"])], [wp.zeros((n, n)), wp.zeros((n, n))]]

    @kernel
    def advance(u: Plane, v: Plane, new_u: Plane, new_v: Plane) -> None:
        y, x = wp.tid()
        made = u[y, x] * v[y, x] * v[y, x]
        new_u[y, x] = u[y, x] + 0.16 * around(u, y, x, n) - made + 0.035 * (1.0 - u[y, x])
        new_v[y, x] = v[y, x] + 0.08 * around(v, y, x, n) + made - 0.1 * v[y, x]

    turns = [launching((advance, (n, n), old + new)) for old, new in (both, both[::-1])]
    return simulate(turns, lambda turn: [field.numpy() for field in both[turn]])


def clusters(inputs: Inputs, n: int) -> Simulation:
    points, centres = vectors(inputs["place"]), vectors(inputs["place"][:, :16])
    totals, nearest = wp.zeros((COPIES, 16), dtype=wp.vec4), wp.zeros(n, dtype=int)

    @kernel
    def deal(points: Triples, centres: Triples, totals: Totals, nearest: Integers) -> None:
        i = wp.tid()
        best = int(0)
        least = float(1e9)
        p = points[i]
        for k in range(16):
            square = wp.length_sq(centres[k] - p)
            if square < least:
                least = square
                best = k
        nearest[i] = best
        wp.atomic_add(totals, i & (COPIES - 1), best, wp.vec4(p[0], p[1], p[2], 1.0))

    @kernel
    def move(centres: Triples, totals: Totals) -> None:
        k = wp.tid()
        total = wp.vec4()
        for copy in range(COPIES):
            total += totals[copy, k]
            totals[copy, k] = wp.vec4()
        centres[k] = wp.vec3(total[0], total[1], total[2]) / total[3]

    turn = launching((deal, n, [points, centres, totals, nearest]), (move, 16, [centres, totals]))
    return simulate([turn], lambda _: [centres.numpy()])


@wp.func
def spline(f: float) -> wp.vec3:
    return wp.vec3(0.5 * (1.5 - f) * (1.5 - f), 0.75 - (f - 1.0) * (f - 1.0), 0.5 * (f - 0.5) * (f - 0.5))


def jelly(inputs: Inputs, n: int) -> Simulation:
    rows, cells, dx, dt, volume = 2 * n * n, float(n), 1 / n, 0.0256 / n, 0.25 / n**2
    columns: list[Any] = [vectors(inputs["x"]), vectors(inputs["v"]), wp.zeros(rows, dtype=wp.mat22), wp.ones(rows)]
    grid, speeds = wp.zeros((n, n), dtype=wp.vec3), wp.zeros((n, n), dtype=wp.vec2)

    @kernel
    def scatter(x: Pairs, v: Pairs, c: Matrices, j: Floats, grid: Gathered) -> None:
        p = wp.tid()
        base = wp.vec2i(x[p] * cells - wp.vec2(0.5))
        f = x[p] * cells - wp.vec2(base)
        across, along, u, m = spline(f[0]), spline(f[1]), v[p], c[p]
        stress = dt * 1600.0 * volume * cells * cells * (j[p] - 1.0)
        for i in range(3):
            for k in range(3):
                apart = (wp.vec2(float(i), float(k)) - f) * dx
                push = volume * (u + m * apart) - stress * apart
                wp.atomic_add(grid, base[0] + i, base[1] + k, across[i] * along[k] * wp.vec3(push[0], push[1], volume))

    @kernel
    def settle(grid: Gathered, speeds: Speeds) -> None:
        i, k = wp.tid()
        got = grid[i, k]
        grid[i, k] = wp.vec3()
        u = wp.where(got[2] > 0.0, wp.vec2(got[0], got[1]) / got[2], wp.vec2()) - wp.vec2(0.0, dt * 9.8)
        if (i < 3 and u[0] < 0.0) or (i > n - 3 and u[0] > 0.0):
            u[0] = 0.0
        if (k < 3 and u[1] < 0.0) or (k > n - 3 and u[1] > 0.0):
            u[1] = 0.0
        speeds[i, k] = u

    @kernel
    def gather(x: Pairs, v: Pairs, c: Matrices, j: Floats, speeds: Speeds) -> None:
        p = wp.tid()
        base = wp.vec2i(x[p] * cells - wp.vec2(0.5))
        f = x[p] * cells - wp.vec2(base)
        across, along = spline(f[0]), spline(f[1])
        u = wp.vec2()
        m = wp.mat22()
        for i in range(3):
            for k in range(3):
                there = across[i] * along[k] * speeds[base[0] + i, base[1] + k]
                u += there
                m += 4.0 * cells * wp.outer(there, wp.vec2(float(i), float(k)) - f)
        v[p] = u
        x[p] = x[p] + dt * u
        j[p] = j[p] * (1.0 + dt * wp.trace(m))
        c[p] = m

    turn = launching(
        (scatter, rows, [*columns, grid]), (settle, (n, n), [grid, speeds]), (gather, rows, [*columns, speeds])
    )
    return simulate([turn], lambda _: [column.numpy() for column in columns[:2]])


def splash(inputs: Inputs, n: int, axes: int) -> Simulation:
    rows, cells, dt, layers = n**axes, float(n), 0.0256 / n, 3 if axes == 3 else 1
    point, square = (wp.vec3, wp.mat33) if axes == 3 else (wp.vec2, wp.mat22)
    Points, Squares = wp.array(dtype=point), wp.array(dtype=square)  # noqa: N806
    columns: list[Any] = [vectors(inputs["x"]), vectors(inputs["v"]), wp.zeros(rows, dtype=square), wp.ones(rows)]
    sent, mass, speeds = wp.zeros(rows, dtype=point), wp.zeros(rows), wp.zeros(rows, dtype=point)

    @wp.func
    def corner(x: point, i: int, k: int, layer: int) -> tuple[int, float, point]:
        """A node around `x`, its weight, and the way to it in cells."""
        offset, node, weight, way = wp.vec3i(i, k, layer), int(0), float(1.0), point()
        for axis in range(axes):
            base = int(x[axis] * cells - 0.5)
            f = x[axis] * cells - float(base)
            node = node * n + base + offset[axis]
            weight *= spline(f)[offset[axis]]
            way[axis] = float(offset[axis]) - f
        return node, weight, way

    @kernel
    def scatter(x: Points, v: Points, c: Squares, j: Floats, sent: Points, mass: Floats) -> None:
        p = wp.tid()
        here, u, affine = x[p], v[p], c[p] / cells - wp.diag(point(dt * 1600.0 * cells * (j[p] - 1.0)))
        for i in range(3):
            for k in range(3):
                for layer in range(layers):
                    node, weight, way = corner(here, i, k, layer)
                    wp.atomic_add(sent, node, weight * (u + affine * way))
                    wp.atomic_add(mass, node, weight)

    @kernel
    def settle(sent: Points, mass: Floats, speeds: Points) -> None:
        node = wp.tid()
        u, rest = wp.where(mass[node] > 0.0, sent[node] / mass[node], point()), int(node)
        u[1] -= dt * 9.8
        for turn in range(axes):
            here, along = rest % n, u[axes - 1 - turn]
            if (here < 3 and along < 0.0) or (here > n - 3 and along > 0.0):
                u[axes - 1 - turn] = 0.0
            rest = rest // n
        speeds[node] = u
        sent[node] = point()
        mass[node] = 0.0

    @kernel
    def gather(x: Points, v: Points, c: Squares, j: Floats, speeds: Points) -> None:
        p = wp.tid()
        here, u, m = x[p], point(), square()
        for i in range(3):
            for k in range(3):
                for layer in range(layers):
                    node, weight, way = corner(here, i, k, layer)
                    u += weight * speeds[node]
                    m += 4.0 * cells * wp.outer(weight * speeds[node], way)
        v[p] = u
        x[p] = here + dt * u
        j[p] = j[p] * (1.0 + dt * wp.trace(m))
        c[p] = m

    turn = launching(
        (scatter, rows, [*columns, sent, mass]),
        (settle, rows, [sent, mass, speeds]),
        (gather, rows, [*columns, speeds]),
    )
    return simulate([turn], lambda _: [column.numpy() for column in columns[:2]])


def atoms(inputs: Inputs, n: int) -> Simulation:
    """Warp's hash grid repeats, so one as large as the box is periodic. It is given places with no negative part."""
    position, velocity, placed = vectors(inputs["position"]), vectors(inputs["velocity"]), wp.zeros(n**3, dtype=wp.vec3)
    box = n * PITCH
    side = int(box / CUTOFF)
    grid = wp.HashGrid(side, side, side)

    @kernel
    def move(position: Triples, velocity: Triples, placed: Triples) -> None:
        atom = wp.tid()
        here = position[atom] + 0.005 * velocity[atom]
        position[atom] = here
        for axis in range(3):
            here[axis] += box * (1.0 - wp.floor(here[axis] / box))
        placed[atom] = here

    @kernel
    def pull(grid: wp.uint64, position: Triples, velocity: Triples, placed: Triples) -> None:
        atom = wp.hash_grid_point_id(grid, wp.tid())
        here, force = position[atom], wp.vec3()
        for other in wp.hash_grid_query(grid, placed[atom], CUTOFF):
            apart = position[other] - here
            for axis in range(3):
                apart[axis] -= box * wp.rint(apart[axis] * (1.0 / box))
            if wp.length_sq(apart) < CUTOFF * CUTOFF and other != atom:
                inverse = 1.0 / wp.length_sq(apart)
                sixth = inverse * inverse * inverse
                force += inverse * sixth * (24.0 - 48.0 * sixth) * apart
        velocity[atom] = velocity[atom] + 0.005 * force

    def turn() -> None:
        wp.launch(move, n**3, [position, velocity, placed])
        grid.build(placed, box / side)
        wp.launch(pull, n**3, [grid.id, position, velocity, placed])

    return simulate([turn], lambda _: [position.numpy(), velocity.numpy()], graphs=False)


WAYS: Ways = {
    "lbm": {"two buffers": lbm},
    "maxwell": {"in place": maxwell},
    "spots": {"two buffers": spots},
    "clusters": {"atomics": clusters},
    "jelly": {"atomics": jelly},
    "splash": {"atomics": splash},
    "atoms": {"hash grid": atoms},
}
