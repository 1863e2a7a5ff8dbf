"""Holds the elementary functions of doubles to 4 units in the last place of mpmath's values, over their whole range.

python sweep.py LUSINE [ARGUMENTS OF EACH KIND]
"""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

import mpmath
import numpy as np

BOUND = 4
LEAST, GREATEST = sys.float_info.min, sys.float_info.max
LARGEST_ANGLE = 2.0**50
mpmath.mp.prec = 120
random = np.random.default_rng(1)

EXACT = {
    **{name: getattr(mpmath, name) for name in ["expm1", "log10", "log1p", "erf", "tanh", "asinh", "acosh", "atanh"]},
    **{name: getattr(mpmath, name) for name in ["log", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "hypot"]},
    **{name: getattr(mpmath, name) for name in ["exp", "sinh", "cosh"]},
    "exp2": lambda x: 2**x,
    "log2": lambda x: mpmath.log(x, 2),
    "erfc": lambda x: mpmath.erfc(min(max(x, -30), 30)),
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "pow": mpmath.power,
}
# Beyond 2,000 these are 0 or infinite, and mpmath would take long to say so.
GROWING = {"exp", "exp2", "expm1", "sinh", "cosh", "tanh"}
SPECIALS = [x * sign for x in [0.5, 1.0, 2.0, 3.0, 2.0**53 - 1, 2.0**53, LEAST, GREATEST, math.inf] for sign in (1, -1)]
SPECIALS += [0.0, math.nan]


def any_size(count):
    return random.choice([-1.0, 1.0], count) * 2.0 ** random.uniform(-1021, 1023, count)


def one_argument(name, count):
    seams = np.array(
        [0.5, 0.625, 0.875, 1, math.log(2) / 2, 0.5**0.5, 2**0.5, 40, 708.396, 709.782, 710.475, 1022, 1024]
    )
    near = np.concatenate([seams * (1 + steps * 2.0**-52) for steps in range(-3, 4)])
    ranges = [random.uniform(-limit, limit, count) for limit in (1, 3, 30, 1100)]
    small = 2.0 ** random.uniform(-60, 0, count)
    xs = np.concatenate([any_size(count), *ranges, near, -near, small, 1 + small, 1 - small, SPECIALS])
    if name in ("sin", "cos", "tan"):
        # Next to a multiple of a quarter turn, nearly all of the angle cancels.
        quarters = [*range(1, 100), *np.floor(2.0 ** random.uniform(0, 49, count))]
        xs = np.concatenate([xs, 2.0 ** random.uniform(0, 50, count), [float(k * mpmath.pi / 2) for k in quarters]])
        xs = xs[~np.isfinite(xs) | (abs(xs) < LARGEST_ANGLE)]
    return [xs]


def two_arguments(name, count):
    xs = np.concatenate(
        [any_size(count), random.uniform(0.6, 1.5, 3 * count), 1 + 2.0 ** random.uniform(-52, 0, count)]
    )
    if name == "pow":
        ys = random.uniform(-712, 712, len(xs)) / np.log(abs(xs))
        xs, ys = np.concatenate([abs(xs), xs, xs]), np.concatenate([ys, np.round(ys), ys / 100])
    else:
        xs, ys = np.concatenate([xs, xs]), np.concatenate([xs * random.uniform(-2, 2, len(xs)), any_size(len(xs))])
    special_xs, special_ys = np.meshgrid(SPECIALS, SPECIALS)
    return [np.append(xs, special_xs), np.append(ys, special_ys)]


def evaluate(lusine, name, columns):
    fields = "xy"[: len(columns)]
    source = f"""struct trial {{ double x; double y; double result; }};
        table<trial> t(rows = {len(columns[0])});
        void main() {{ t.result = {name}({", ".join("t." + field for field in fields)}); }}"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sweep.lus").write_text(source)
        command = [lusine, "run", "sweep.lus", "--steps", "1", "--backend", "cpu", "--save", "t.result=result.npy"]
        for field, column in zip(fields, columns, strict=True):
            np.save(Path(folder, field), column)
            command += ["--load", f"t.{field}={field}.npy"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return np.load(Path(folder, "result.npy"))


def exact(name, arguments):
    """mpmath has no special cases, so those are the C library's."""
    special = not all(math.isfinite(x) and x != 0 for x in arguments) or (name == "pow" and abs(arguments[1]) > 1e19)
    if special and name in ("erf", "erfc"):
        return getattr(math, name)(*arguments)
    if special:
        return float(getattr(np, "float_power" if name == "pow" else name)(*arguments))
    if name in GROWING:
        arguments = np.clip(arguments, -2000, 2000)
    value = EXACT[name](*map(mpmath.mpf, arguments))
    return value.real if value.imag == 0 else math.nan


def error_in_ulps(got, expected):
    """Infinity stands for everything from 2¹⁰²⁴ up, and 0 for everything below 2⁻¹⁰²²."""
    if math.isnan(got) or mpmath.isnan(expected):
        return 0 if math.isnan(got) == mpmath.isnan(expected) else math.inf
    most = mpmath.mpf(2) ** 1024
    expected = max(-most, min(mpmath.mpf(expected), most))
    got = max(-LEAST, min(expected, LEAST)) if got == 0 else max(-most, min(mpmath.mpf(got), most))
    return float(abs(got - expected) / math.ulp(min(float(abs(expected)), GREATEST)))


def main(lusine, count="300"):
    np.seterr(all="ignore")
    failed = False
    for name in EXACT:
        columns = (two_arguments if name in ("pow", "atan2", "hypot") else one_argument)(name, int(count))
        columns = [np.where(abs(column) < LEAST, 0, column) for column in columns]
        results = zip(evaluate(Path(lusine).resolve(), name, columns), zip(*columns, strict=True), strict=True)
        error, arguments = max((error_in_ulps(got, exact(name, arguments)), arguments) for got, arguments in results)
        print(f"{name:6} {error:5.2f} ulp at {', '.join(repr(float(x)) for x in arguments)}", flush=True)
        failed |= error > BOUND
    sys.exit(failed)


if __name__ == "__main__":
    main(*sys.argv[1:])
