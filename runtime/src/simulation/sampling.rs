//! A lattice's values between its cells, as the language's `sample` gives them.

use std::ops::Range;

use lusine_compiler::program::{DefaultWord, Lattice, NONE, Precision};

use super::arrays::encoding;
use super::{Element, Reading, Simulation};
use crate::engine::DeviceResult;
use crate::{Error, Result};

/// Cells that are nearer than this in a column are read as one run, since starting a copy costs as much.
const LEAST_GAP: u32 = 256;

/// The cells round some points.
struct Stencil {
    precision: Precision,
    axes: usize,
    /// For each point, each corner's position in the table, with x running fastest. `None` is past a fixed edge.
    corners: Vec<Option<u32>>,
    /// For each point and axis, the share of the higher cell.
    shares: Vec<f64>,
    /// Runs of rows that hold all the corners, in order.
    runs: Vec<Range<u32>>,
}

impl Simulation {
    /// Starts to read a lattice's column of floats at some points, to the same bits as the language's `sample`.
    ///
    /// A point is in metres, x first. The elements are in the declared unit, point after point. On a GPU this does not
    /// wait, and moves only the cells near the points.
    pub fn sample_later<T: Element, const N: usize>(
        &mut self,
        column: &str,
        points: &[[f32; N]],
    ) -> Result<Reading<T>> {
        self.sample_in(column, None, points)
    }

    pub(crate) fn sample_in<T: Element, const N: usize>(
        &mut self,
        column: &str,
        unit: Option<&str>,
        points: &[[f32; N]],
    ) -> Result<Reading<T>> {
        let (place, program) = (self.place(column)?, self.program.clone());
        let table = place.table().filter(|_| place.through.is_empty());
        let Some((table, lattice)) = table.and_then(|table| Some((table, program.tables[table].lattice.as_ref()?)))
        else {
            return Err(Error::usage(format!("`{column}` is not a column of a lattice, so it cannot be sampled")));
        };
        let Some(precision) = program.shape_of(place.ty).0.precision() else {
            return Err(Error::usage(format!("`{column}` holds no floats, so it cannot be sampled")));
        };
        if lattice.axes.len() != N {
            return Err(Error::usage(format!("a point of `{column}` has {} coordinates, not {N}", lattice.axes.len())));
        }
        let (encoding, stencil) = (encoding::<T>(&program, &place, unit)?, Stencil::new(lattice, precision, points));
        let offsets = Vec::from_iter(place.offset..place.offset + program.width(place.ty));
        let default = |offset: &u32| match program.tables[table].defaults[*offset as usize] {
            DefaultWord::Constant(word) => word,
            DefaultWord::Row(_) => NONE,
        };
        let (defaults, runs) = (Vec::from_iter(offsets.iter().map(default)), stencil.runs.clone());
        let decode = move |columns: Vec<Vec<u32>>| encoding.decode(stencil.interpolate(&columns, &defaults));
        if self.engine.as_gpu().is_some() {
            return self.read_columns_later(table, &offsets, &runs, move |columns, _| Ok(decode(columns)));
        }
        self.wait()?;
        let read = |offset: &u32| {
            let parts = runs.iter().map(|run| self.engine.read_column(table, *offset, run.clone()));
            Ok(parts.collect::<DeviceResult<Vec<_>>>()?.concat())
        };
        let columns = offsets.iter().map(read).collect::<Result<_>>()?;
        self.read_now(decode(columns))
    }
}

impl Stencil {
    fn new<const N: usize>(lattice: &Lattice, precision: Precision, points: &[[f32; N]]) -> Self {
        let (mut corners, mut shares) = (Vec::new(), Vec::new());
        for point in points {
            let lows = point.map(|x| {
                let cells = precision.divide(Precision::Float.round(x.into()), lattice.spacing_at(precision));
                let scaled = precision.subtract(cells, 0.5);
                shares.push(precision.subtract(scaled, scaled.floor()));
                scaled.floor() as i32
            });
            corners.extend((0..1 << N).map(|corner: i32| {
                (0..N).rev().try_fold(0, |position, axis| {
                    let cell = lattice.axes[axis].cell(lows[axis].wrapping_add(corner >> axis & 1))?;
                    Some(position * lattice.axes[axis].size + cell)
                })
            }));
        }
        let mut cells = Vec::from_iter(corners.iter().flatten().copied());
        cells.sort_unstable();
        let runs = cells.chunk_by(|cell, next| next - cell < LEAST_GAP).map(|run| run[0]..run[run.len() - 1] + 1);
        Self { precision, axes: N, runs: runs.collect(), corners, shares }
    }

    /// `columns` hold the words of the runs, and `defaults` each column's word past a fixed edge.
    fn interpolate(&self, columns: &[Vec<u32>], defaults: &[u32]) -> Vec<u32> {
        let starts = self.runs.iter().scan(0, |held, run| Some(std::mem::replace(held, *held + run.len())));
        let starts = Vec::from_iter(starts);
        let held_at = |cell: u32| {
            let run = self.runs.partition_point(|run| run.end <= cell);
            starts[run] + (cell - self.runs[run].start) as usize
        };
        let (mut words, precision, width) = (Vec::new(), self.precision, self.precision.width() as usize);
        for (corners, shares) in self.corners.chunks(1 << self.axes).zip(self.shares.chunks(self.axes)) {
            for (columns, default) in columns.chunks(width).zip(defaults.chunks(width)) {
                let value = |at: usize| precision.value(&[columns[0][at], columns[width - 1][at]]);
                let values = corners.iter().map(|corner| corner.map(held_at).map_or(precision.value(default), value));
                let along = |values: Vec<f64>, share: &f64| {
                    values.chunks(2).map(|pair| precision.mix(pair[0], pair[1], *share)).collect()
                };
                words.extend(precision.words(shares.iter().fold(values.collect(), along)[0]));
            }
        }
        words
    }
}
