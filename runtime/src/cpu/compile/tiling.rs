//! Plans how the passes of a chain follow one another through a lattice while their results are still in the cache.

use std::collections::BTreeMap;

use lusine_compiler::flow::ColumnId;

use crate::cpu::code::{Instruction, Output, Pass, Pointer, Source, Stage, Tiling};
use crate::cpu::vector::CHUNK;

/// A lattice with fewer cells stays in the cache anyway.
const LEAST_CELLS: i64 = 1 << 15;
/// In two dimensions a stage takes about this many cells at once, which repays the cost of its turn.
const LEAST_TURN: i64 = 2048;

/// For each column, how far a pass loads it along y and z.
type Reaches = BTreeMap<ColumnId, [i64; 2]>;

pub(super) fn plan(passes: &[Pass]) -> Option<Tiling> {
    let grid = passes.first()?.grid.filter(|grid| grid.dimensions > 1)?;
    let rolling = grid.dimensions - 2;
    let slab: i64 = grid.sizes[..=rolling].iter().product();
    // Tiles of three dimensions do not come in the order of the rows.
    let ordered = |pass: &Pass| pass.row_code.reductions.iter().any(|fold| fold.kind.is_ordered());
    if grid.sizes.iter().product::<i64>() < LEAST_CELLS
        || slab < CHUNK as i64
        || rolling == 1 && passes.iter().any(ordered)
    {
        return None;
    }
    let stored: Vec<ColumnId> = passes.iter().flat_map(|pass| pass.swapped.iter().copied()).collect();
    let thickness = if rolling == 0 { (LEAST_TURN / slab).max(1) } else { 1 };
    let mut tiling = Tiling { grid, thickness, stages: Vec::new(), rings: Vec::new() };
    // The stage and the output that hold the latest words of each column.
    let mut latest: BTreeMap<ColumnId, (usize, usize)> = BTreeMap::new();
    for pass in passes {
        let mut reaches = reaches(pass, &stored)?;
        reaches.retain(|column, _| latest.contains_key(column));
        let reach = [0, 1].map(|axis| reaches.values().map(|reach| reach[axis]).max().unwrap_or(0));
        let lag = tiling.stages.last().map_or(0, |stage| stage.lag) + reach[rolling];
        for earlier in &mut tiling.stages {
            earlier.halo = [0, 1].map(|axis| earlier.halo[axis] + reach[axis]);
        }
        let mut stage = Stage { halo: [0; 2], lag, inputs: Vec::new(), outputs: Vec::new() };
        for (column, reach) in reaches {
            let writer = &mut tiling.stages[latest[&column].0];
            let output = &mut writer.outputs[latest[&column].1];
            output.wanted = true;
            tiling.rings[output.ring] = tiling.rings[output.ring].max(lag - writer.lag + reach[rolling] + 1);
            stage.inputs.push((column, output.ring));
        }
        for &column in &pass.swapped {
            if let Some((writer, output)) = latest.insert(column, (tiling.stages.len(), stage.outputs.len())) {
                tiling.stages[writer].outputs[output].last = false;
            }
            stage.outputs.push(Output { column, ring: tiling.rings.len(), wanted: false, last: true });
            tiling.rings.push(1);
        }
        tiling.stages.push(stage);
    }
    tiling.rings.iter_mut().for_each(|slabs| *slabs = (*slabs + 2 * thickness - 2) / thickness * thickness);
    let halo = tiling.stages[0].halo;
    (0..2).all(|axis| 4 * halo[axis] <= grid.sizes[axis + 1]).then_some(tiling)
}

/// None if the pass reaches one of the `stored` columns by a way that does not lead to a ring.
fn reaches(pass: &Pass, stored: &[ColumnId]) -> Option<Reaches> {
    let mut reaches = Reaches::new();
    for instruction in &pass.row_code.body {
        match instruction {
            Instruction::View { source: Source::Shifted(column, offset, _), .. } => {
                let reach = reaches.entry(*column).or_default();
                *reach = [0, 1].map(|axis| reach[axis].max(i64::from(offset[axis + 1]).abs()));
            }
            Instruction::Gather { loads, .. } if loads.iter().any(|(_, column)| stored.contains(column)) => {
                return None;
            }
            Instruction::Native(native)
                if stored.iter().any(|column| native.pointers.contains(&Pointer::Column(*column))) =>
            {
                return None;
            }
            Instruction::Spread(_) => return None,
            _ => {}
        }
    }
    Some(reaches)
}
