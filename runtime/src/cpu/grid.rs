//! The geometry of lattices: where a block of cells finds its neighbours.

use lusine_compiler::program::{Axis, Boundary};

/// A lattice, given three axes whatever it was declared with.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub sizes: [i64; 3],
    pub axes: [Axis; 3],
    pub dimensions: usize,
}

/// Consecutive cells: part of one line, or else whole lines.
#[derive(Clone, Copy)]
pub(super) struct Cells {
    /// The first. On a y or z axis that wraps it may lie outside the lattice, but then all share its lap.
    pub origin: [i64; 3],
    pub count: usize,
}

/// How lines of cells lie in memory: a whole column, or a ring that holds some of them.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// The y of each plane's first line.
    pub first_line: i64,
    /// The period of y, as `planes` is of z.
    pub lines: i64,
    pub planes: i64,
}

/// Lines of a block whose neighbours are consecutive lines too.
#[derive(Clone, Copy)]
struct Stretch {
    lane: usize,
    lines: usize,
    /// Where the first neighbouring line starts, unless it is past a fixed edge.
    source: Option<i64>,
}

/// `value` modulo `period`, without dividing in the usual case.
fn lapped(value: i64, period: i64) -> i64 {
    if (0..period).contains(&value) { value } else { value.rem_euclid(period) }
}

impl Grid {
    pub fn new(axes: &[Axis]) -> Option<Grid> {
        let axis = |index: usize| axes.get(index).copied().unwrap_or(Axis::new(1, Boundary::Wall));
        (!axes.is_empty()).then(|| Grid {
            sizes: [0, 1, 2].map(|index| i64::from(axis(index).size)),
            axes: [0, 1, 2].map(axis),
            dimensions: axes.len(),
        })
    }

    pub fn width(&self) -> usize {
        self.sizes[0] as usize
    }

    pub fn whole(&self) -> Window {
        Window { first_line: 0, lines: self.sizes[1], planes: self.sizes[2] }
    }

    pub fn cell_at(&self, row: usize) -> [i64; 3] {
        let line = row as i64 / self.sizes[0];
        [row as i64 % self.sizes[0], line % self.sizes[1], line / self.sizes[1]]
    }

    pub fn position(&self, window: Window, [x, y, z]: [i64; 3]) -> usize {
        let line = lapped(z, window.planes) * window.lines + lapped(y - window.first_line, window.lines);
        (line * self.sizes[0] + x) as usize
    }

    /// Applies the boundary, except that a coordinate that wraps is left for its window to wrap.
    fn bounded(&self, axis: usize, coordinate: i64) -> Option<i64> {
        let stays = (0..self.sizes[axis]).contains(&coordinate) || self.axes[axis].wraps();
        if stays { Some(coordinate) } else { self.axes[axis].cell(coordinate as i32).map(i64::from) }
    }

    /// The stretch that starts at line `line` of `cells`.
    fn stretch(&self, window: Window, cells: Cells, offset: [i32; 3], line: usize) -> Stretch {
        let [_, mut y, mut z] = cells.origin;
        if line > 0 {
            let within = lapped(y, self.sizes[1]) + line as i64;
            let planes = if within < self.sizes[1] { 0 } else { within / self.sizes[1] };
            (y, z) = (y + line as i64 - planes * self.sizes[1], z + planes);
        }
        let moved = y + i64::from(offset[1]);
        let (source_y, source_z) = (self.bounded(1, moved), self.bounded(2, z + i64::from(offset[2])));
        let source = source_y.zip(source_z).map(|(y, z)| self.position(window, [0, y, z]) as i64);
        let mut lines = 1;
        if cells.count > self.width() && source_y == Some(moved) {
            let limits = [
                (cells.count / self.width() - line) as i64,
                self.sizes[1] - lapped(y, self.sizes[1]),
                self.sizes[1] - lapped(moved, self.sizes[1]),
                window.lines - lapped(moved - window.first_line, window.lines),
            ];
            lines = limits.into_iter().fold(i64::MAX, i64::min) as usize;
        }
        Stretch { lane: line * self.width(), lines, source }
    }

    /// Finds the neighbours at `offset` from `cells`. If they are consecutive it gives the position of the first.
    /// Otherwise it calls `copy` with a lane, the position of its neighbour (none past a fixed edge) and a number of
    /// lanes that follow suit; a later call overrules an earlier one.
    #[inline(always)]
    pub fn neighbours(
        &self,
        window: Window,
        cells: Cells,
        offset: [i32; 3],
        mut copy: impl FnMut(usize, Option<usize>, usize),
    ) -> Option<usize> {
        let width = cells.count.min(self.width());
        let x = cells.origin[0] + i64::from(offset[0]);
        let before = (-x).clamp(0, width as i64) as usize;
        let after = (x + width as i64 - self.sizes[0]).clamp(0, width as i64) as usize;
        let mut line = 0;
        while line * width < cells.count {
            let Stretch { lane, lines, source } = self.stretch(window, cells, offset, line);
            line += lines;
            let Some(source) = source else {
                copy(lane, None, lines * width);
                continue;
            };
            if lines * width == cells.count && before + after == 0 {
                return Some((source + x) as usize);
            }
            if before + after < width {
                copy(lane + before, Some((source + x + before as i64) as usize), lines * width - before - after);
            }
            for edge in (0..before).chain(width - after..width) {
                let across = self.bounded(0, x + edge as i64).map(|x| (source + lapped(x, self.sizes[0])) as usize);
                for line in 0..lines {
                    copy(lane + line * width + edge, across.map(|position| position + line * width), 1);
                }
            }
        }
        None
    }

    /// Writes each cell's coordinate along `axis`.
    #[inline(always)]
    pub fn coordinates(&self, cells: Cells, axis: u32, out: &mut [u32]) {
        let [x, mut y, mut z] = [0, 1, 2].map(|axis| lapped(cells.origin[axis], self.sizes[axis]) as u32);
        for line in out.chunks_mut(self.width()) {
            match axis {
                0 => line.iter_mut().zip(x..u32::MAX).for_each(|(lane, x)| *lane = x),
                1 => line.fill(y),
                _ => line.fill(z),
            }
            y += 1;
            if i64::from(y) == self.sizes[1] {
                (y, z) = (0, z + 1);
            }
        }
    }
}

/// Rows cut into blocks that no run of a sum straddles. A table is one long line.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    rows: usize,
    line: usize,
    block: usize,
}

impl Cut {
    pub fn new(rows: usize, grid: Option<&Grid>, block: usize) -> Cut {
        Cut { rows, line: grid.map_or(rows.max(1), Grid::width), block }
    }

    pub fn blocks(&self) -> usize {
        match self.block / self.line {
            0 => self.rows / self.line * self.line.div_ceil(self.block),
            lines => self.rows.div_ceil(lines * self.line),
        }
    }

    /// The first row of a block, and the number of its rows.
    pub fn block(&self, index: usize) -> (usize, usize) {
        if self.line > self.block {
            let pieces = self.line.div_ceil(self.block);
            let x = index % pieces * self.block;
            return (index / pieces * self.line + x, self.block.min(self.line - x));
        }
        let size = self.block / self.line * self.line;
        (index * size, size.min(self.rows - index * size))
    }
}
