//! Reduces columns on the host, for back ends whose state is there. `web/reduce.wgsl` defines the results.

use std::ops::Range;

use lusine_compiler::program::{NAN, TableId};

use super::protocol::ReadKind;
use super::reads::{Checked, HISTOGRAM_HEAD};
use crate::engine::{DeviceResult, Engine};

const INFINITY: u32 = f32::INFINITY.to_bits();
const SIGN: u32 = 1 << 31;
/// Long columns are read this many rows at a time, so that a frame needs little memory.
const BAND_ROWS: u32 = 1 << 16;

pub(super) fn reduce(engine: &mut dyn Engine, read: &Checked) -> DeviceResult<Vec<u32>> {
    let mut column = Column::open(engine, &read.path)?;
    match read.kind {
        ReadKind::Cells { float, origin, stride, size, .. } => {
            let mut result = Vec::with_capacity(read.words as usize);
            let ([across, up, _], steps) = (read.lattice, read.steps);
            let width = (size[0].saturating_mul(stride)).min(across - origin[0]);
            for y in (0..size[1]).map(|line| origin[1] + line * stride) {
                let first = origin[0] * steps[0] + y * steps[1] + origin[2] * steps[2];
                let mut line = |line: u32| column.line(first + line * steps[1], steps[0], width);
                if float && stride > 1 {
                    result.extend(means((0..stride.min(up - y)).map(line), width, stride)?);
                } else {
                    result.extend(line(0)?.iter().step_by(stride as usize));
                }
            }
            Ok(result)
        }
        ReadKind::Voxels { float, stride, low, high } => {
            let ([across, up, deep], steps, stride) = (read.lattice, read.steps, stride as usize);
            let mut halves = Vec::with_capacity(2 * read.words as usize);
            for plane in (0..deep).step_by(stride) {
                let words = column.line(plane * steps[2], 1, across * up)?;
                let cells = words.chunks(across as usize).step_by(stride).flat_map(|line| line.iter().step_by(stride));
                halves.extend(cells.map(|&word| half((number(word, float) - low) / (high - low))));
            }
            Ok(halves.chunks(2).map(|pair| pair[0] | pair.get(1).map_or(0, |second| second << 16)).collect())
        }
        ReadKind::Rows { first, stride: 1, count } => column.read(first..first.saturating_add(count)),
        ReadKind::Rows { first, stride, count } => column.sample(first, stride, count),
        ReadKind::Histogram { float, low, high, bins } => column.histogram(float, low..high, bins),
    }
}

fn number(word: u32, float: bool) -> f32 {
    if float { f32::from_bits(word) } else { word as i32 as f32 }
}

/// The bits of a binary16, cut toward zero, with nothing subnormal or infinite.
fn half(number: f32) -> u32 {
    let size = number.abs().clamp(6.104e-5, 65504.0).to_bits();
    match number.abs() {
        size if size.is_nan() => 0x7e00,
        ..6.104e-5 => 0,
        _ => (number.to_bits() & SIGN) >> 16 | (size - (112 << 23)) >> 13,
    }
}

/// The mean of each block of `stride` cells along some lines.
fn means(
    lines: impl ExactSizeIterator<Item = DeviceResult<Vec<u32>>>,
    width: u32,
    stride: u32,
) -> DeviceResult<Vec<u32>> {
    let weight = 1.0 / lines.len() as f32;
    let mut sums = vec![0.0; width as usize];
    for line in lines {
        for (sum, word) in sums.iter_mut().zip(line?) {
            *sum += f32::from_bits(word) * weight;
        }
    }
    let mean = |block: &[f32]| block.iter().map(|&sum| f64::from(sum)).sum::<f64>() / block.len() as f64;
    Ok(sums.chunks(stride as usize).map(|block| (mean(block) as f32).to_bits()).collect())
}

struct Column<'a> {
    engine: &'a mut dyn Engine,
    first: (TableId, u32),
    rows: u32,
    /// The whole of each column after the first on the path.
    linked: Vec<Vec<u32>>,
}

impl<'a> Column<'a> {
    fn open(engine: &'a mut dyn Engine, path: &[(TableId, u32)]) -> DeviceResult<Self> {
        let mut linked = Vec::new();
        for &(table, offset) in &path[1..] {
            let rows = engine.row_count(table)?;
            linked.push(engine.read_column(table, offset, 0..rows)?);
        }
        Ok(Self { first: path[0], rows: engine.row_count(path[0].0)?, engine, linked })
    }

    /// The words of the first column on the path, as far as it has rows.
    fn read_first(&mut self, rows: Range<u32>) -> DeviceResult<Vec<u32>> {
        self.engine.read_column(self.first.0, self.first.1, rows.start.min(self.rows)..rows.end.min(self.rows))
    }

    fn follow(&self, word: u32) -> Option<u32> {
        self.linked.iter().try_fold(word, |row, next| next.get(row as usize).copied())
    }

    fn read(&mut self, rows: Range<u32>) -> DeviceResult<Vec<u32>> {
        let mut words = self.read_first(rows.clone())?;
        if !self.linked.is_empty() {
            words.iter_mut().for_each(|word| *word = self.follow(*word).unwrap_or(NAN));
        }
        words.resize(rows.len(), NAN);
        Ok(words)
    }

    /// The words of `count` rows that are `step` apart.
    fn line(&mut self, first: u32, step: u32, count: u32) -> DeviceResult<Vec<u32>> {
        if step == 1 {
            return self.read(first..first + count);
        }
        (0..count).map(|cell| first + cell * step).map(|row| Ok(self.read(row..row + 1)?[0])).collect()
    }

    fn sample(&mut self, first: u32, stride: u32, count: u32) -> DeviceResult<Vec<u32>> {
        let (mut band, mut start) = (Vec::new(), 0);
        let mut result = Vec::with_capacity(count as usize);
        let band_rows = stride.saturating_mul(count).min(BAND_ROWS);
        for index in 0..count {
            let spread = index.wrapping_mul(0x9e37_79b9);
            let row = first + index * stride + ((spread ^ (spread >> 15)).wrapping_mul(0x85eb_ca77) >> 12) % stride;
            if row < self.rows && (row - start) as usize >= band.len() {
                (band, start) = (self.read_first(row..row + band_rows)?, row);
            }
            result.push(band.get((row - start) as usize).and_then(|&word| self.follow(word)).unwrap_or(NAN));
        }
        Ok(result)
    }

    fn histogram(&mut self, float: bool, span: Range<f32>, bins: u32) -> DeviceResult<Vec<u32>> {
        let mut result = vec![0; (HISTOGRAM_HEAD + bins) as usize];
        for start in (0..self.rows).step_by(BAND_ROWS as usize) {
            let band = self.read_first(start..start + BAND_ROWS)?;
            for word in band.into_iter().filter_map(|word| self.follow(word)) {
                let value = number(word, float);
                let bits = value.to_bits();
                if bits & INFINITY != INFINITY {
                    let ordered = if bits >= SIGN { !bits } else { bits | SIGN };
                    (result[0], result[1]) = (result[0].max(!ordered), result[1].max(ordered));
                }
                let share = (value - span.start) / (span.end - span.start);
                let slot = match value {
                    _ if value < span.start => 2,
                    _ if value > span.end => 3,
                    _ if value.is_nan() => 4,
                    _ => HISTOGRAM_HEAD + ((share * bins as f32) as u32).min(bins - 1),
                };
                result[slot as usize] += 1;
            }
        }
        Ok(result)
    }
}
