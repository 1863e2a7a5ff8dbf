//! The cells that `within` looks in, which on an axis that repeats divide its period evenly.

use crate::program::{MOST_CELLS, Precision};

/// How the space of a `within` with a period is cut up, in x, y and z.
#[derive(Clone, Copy)]
pub(super) struct Periodic {
    precision: Precision,
    pub period: [f64; 3],
    /// The number of cells in a period, or 0 on an axis that has none.
    counts: [i32; 3],
    widths: [f64; 3],
}

impl Periodic {
    /// `None` unless each period is 0, or is finite and holds two radii.
    pub fn new(precision: Precision, period: [f64; 3], radius: f64) -> Option<Self> {
        let diameter = precision.add(radius, radius);
        let is_usable = |period: f64| period == 0.0 || (period.is_finite() && period >= diameter);
        let counts = period.map(|period| precision.cell_of(period, radius).min(MOST_CELLS as i32));
        let width = |axis: usize| match counts[axis] {
            0 => radius,
            count => precision.divide(period[axis], precision.round(count.into())),
        };
        period.into_iter().all(is_usable).then(|| Self { precision, period, counts, widths: [0, 1, 2].map(width) })
    }

    /// The cell of a point, z first. One that is too far out, or `nan`, has none.
    pub fn cell_of(&self, point: [f64; 3]) -> Option<[i32; 3]> {
        let along = |axis: usize| {
            let widths = self.precision.divide(point[axis], self.widths[axis]);
            (widths.abs() < MOST_CELLS.into()).then(|| self.wrapped(axis, widths.floor() as i32))
        };
        Some([along(2)?, along(1)?, along(0)?])
    }

    /// The cells around `middle`, z first, in the order of a sum.
    pub fn around(&self, [z, y, x]: [i32; 3]) -> Vec<[i32; 3]> {
        let along = |axis: usize, middle: i32| {
            let last = if self.counts[axis] == 2 { middle } else { middle + 1 };
            (middle - 1..=last).map(move |cell| self.wrapped(axis, cell))
        };
        along(2, z).flat_map(|z| along(1, y).flat_map(move |y| along(0, x).map(move |x| [z, y, x]))).collect()
    }

    fn wrapped(&self, axis: usize, cell: i32) -> i32 {
        if self.counts[axis] == 0 { cell } else { cell.rem_euclid(self.counts[axis]) }
    }
}
