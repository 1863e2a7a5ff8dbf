"""What is measured: each case's workload, sizes, compared places and targets."""

from dataclasses import dataclass, field, replace

Defines = dict[str, int | bool]

CHECKED_STEPS = 5
FASTEST_PEER = "the fastest peer"


@dataclass(frozen=True)
class Target:
    """lusine should be `ratio` times as fast as `against`: the fastest peer, one peer, or lusine on another case."""

    ratio: float
    against: str = FASTEST_PEER


@dataclass(frozen=True)
class Case:
    name: str
    workload: str
    # The workload's `n` when timed on the "gpu" and the "cpu", and when answers are compared ("small").
    sizes: dict[str, int]
    places: tuple[str, ...]
    gpu: tuple[Target, ...] = (Target(1),)
    cpu: tuple[Target, ...] = (Target(1, "taichi"),)
    flags: Defines = field(default_factory=dict)
    math: str = "exact"
    # Whether every float is a double, in lusine and in the peers.
    double: bool = False
    # The largest difference allowed between answers, as a share of the largest value. Peers fuse and regroup.
    tolerance: float = 1e-5
    # Peers keep no order among rows that come and go, so such answers are sorted before they are compared.
    ordered: bool = True
    # Whether the host waits for the end of every step, as a game does.
    waits: bool = False
    # Whether it is a textbook's program that the compiler was not designed around.
    everyday: bool = False
    # The case that is the same work for the peers, if this one differs only in how lusine is asked.
    like: str | None = None

    def defines(self, size: str) -> Defines:
        return ({"n": self.sizes[size]} if self.sizes else {}) | self.flags

    @property
    def peers_case(self) -> str:
        """Peers have only their own, fast, arithmetic, so both kinds of lusine's are held against one timing."""
        return self.like or (self.name if self.math == "exact" else self.workload)


WAVE = Case(
    "wave",
    "wave",
    {"gpu": 8192, "cpu": 2048, "small": 12},
    ("cells.height", "cells.velocity", "highest"),
    gpu=(Target(2.5),),
    cpu=(Target(3, "taichi"),),
    flags={"watch": False},
)
MIXTURES = Case(
    "mixtures-grouped",
    "mixtures",
    {"gpu": 8388608, "cpu": 524288, "small": 48},
    ("mixtures.density",),
    gpu=(Target(3.5), Target(1 / 1.15, "cuda")),
    cpu=(Target(2, "taichi"),),
    flags={"shuffled": False, "moving": False},
)
BODIES = Case(
    "bodies",
    "bodies",
    {"gpu": 65536, "cpu": 8192, "small": 64},
    ("bodies.position", "bodies.velocity"),
    gpu=(Target(0.5, "bodies-fast"),),
)
# A spring's stretch is the difference of two nearly equal lengths, which magnifies rounding.
SPRINGS = Case(
    "springs", "springs", {"gpu": 2048, "cpu": 1024, "small": 6}, ("knots.position", "knots.velocity"), tolerance=1e-3
)


SPLASH = Case(
    "splash-3d",
    "splash",
    {"gpu": 128, "cpu": 64, "small": 8},
    ("particles.x", "particles.v"),
    flags={"axes": 3},
    everyday=True,
)
SPECTRUM = Case(
    "spectrum-3d",
    "spectrum",
    {"gpu": 256, "cpu": 64, "small": 6},
    ("cells.z",),
    gpu=(Target(0.5, "cuda"),),
    cpu=(),
    flags={"axes": 3},
)


# Both stop at one residual, which leaves their answers further apart than that.
POISSON = Case(
    "poisson-2d",
    "poisson",
    {"gpu": 2048, "cpu": 512, "small": 12},
    ("cells.x",),
    gpu=(Target(10, "jax"),),
    cpu=(Target(10, "jax"),),
    flags={"axes": 2},
    tolerance=1e-3,
    everyday=True,
)


def everyday(name: str, sizes: tuple[int, int, int], ratio: float, *places: str, tolerance: float = 1e-5) -> Case:
    named = dict(zip(("gpu", "cpu", "small"), sizes, strict=True))
    return Case(name, name, named, places, gpu=(Target(ratio),), tolerance=tolerance, everyday=True)


CASES = (
    WAVE,
    replace(WAVE, name="wave-watch", flags={"watch": True}, gpu=(Target(1.5),)),
    Case(
        "heat",
        "heat",
        {"gpu": 512, "cpu": 256, "small": 6},
        ("cells.temperature",),
        gpu=(Target(1.2),),
        cpu=(Target(3, "taichi"),),
    ),
    MIXTURES,
    replace(MIXTURES, name="mixtures-shuffled", flags={"shuffled": True, "moving": False}, gpu=(Target(3),)),
    replace(
        MIXTURES,
        name="mixtures-moving",
        flags={"shuffled": False, "moving": True},
        gpu=(Target(1),),
        cpu=(Target(1, "taichi"),),
    ),
    SPRINGS,
    replace(SPRINGS, name="springs-waiting", waits=True),
    replace(
        SPRINGS,
        name="springs-from-energy",
        workload="energy",
        like="springs",
        gpu=(Target(1 / 1.3, "springs"),),
        cpu=(Target(1 / 1.3, "springs"),),
    ),
    Case("crowd", "crowd", {"gpu": 128, "cpu": 64, "small": 8}, ("particles.crowding",)),
    Case(
        "sparks",
        "sparks",
        {"gpu": 8000000, "cpu": 2000000, "small": 300},
        ("sparks.position", "sparks.life", "alive"),
        ordered=False,
    ),
    BODIES,
    replace(BODIES, name="bodies-fast", math="fast", gpu=(Target(1),)),
    replace(WAVE, name="wave-double", double=True, gpu=(Target(2.5), Target(1 / 2.3, "wave")), cpu=MIXTURES.cpu),
    replace(MIXTURES, name="mixtures-double", double=True, gpu=(Target(2), Target(1 / 2.3, "mixtures-grouped"))),
    replace(BODIES, name="bodies-double", double=True, gpu=(Target(1),)),
    replace(SPECTRUM, name="spectrum-2d", sizes={"gpu": 4096, "cpu": 512, "small": 20}, flags={"axes": 2}),
    SPECTRUM,
    Case("tiny", "tiny", {}, ("tanks.level", "highest"), gpu=(Target(10, "taichi"),), cpu=(Target(1, "taichi"),)),
    everyday("clusters", (1 << 23, 1 << 19, 1024), 1.3, "centres.place"),
    everyday("jelly", (1024, 256, 16), 1, "particles.x", "particles.v"),
    replace(SPLASH, name="splash-2d", sizes={"gpu": 2048, "cpu": 512, "small": 16}, flags={"axes": 2}),
    SPLASH,
    # Rounding may decide whether a pair is inside the cutoff.
    everyday("atoms", (100, 40, 10), 1, "atoms.position", "atoms.velocity", tolerance=1e-3),
    # Rounding may decide whether there is one more round.
    everyday("gradients", (1024, 256, 16), 1.3, "cells.x", tolerance=1e-3),
    replace(
        everyday("diffusion", (1024, 256, 16), 1, "cells.x", tolerance=1e-3),
        gpu=(Target(1, "gradients"),),
        cpu=(Target(1, "gradients"),),
    ),
    POISSON,
    replace(POISSON, name="poisson-3d", sizes={"gpu": 256, "cpu": 96, "small": 7}, flags={"axes": 3}),
    everyday("spots", (8192, 2048, 12), 1.8, "cells.u", "cells.v"),
    everyday("maxwell", (384, 128, 6), 1.5, "cells.e", "cells.h"),
    everyday("lbm", (256, 64, 6), 1, "cells.f"),
)
BY_NAME = {case.name: case for case in CASES}
