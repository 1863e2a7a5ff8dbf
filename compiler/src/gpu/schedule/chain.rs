//! The piece of a chain of stencil passes, and the ends of its folds.

use super::{Scheduler, Sequence};
use crate::flow::{Each, Fold, RUN};
use crate::gpu::divergence::diverges_deeply;
use crate::gpu::piece::{Chain, Task};
use crate::gpu::tile::{Tiling, WANTED_WORKGROUPS, tile};
use crate::gpu::totals::{Level, levels};
use crate::optimise::Stencil;

impl Scheduler<'_> {
    pub(super) fn chain(&mut self, passes: Vec<Each>, out: &mut Sequence) {
        // Every round of a tile ends with a barrier.
        if passes.iter().any(diverges_deeply) {
            return passes.into_iter().for_each(|pass| self.rows(pass, None, out));
        }
        let folds: Vec<Fold> = passes.iter().flat_map(|pass| pass.folds.clone()).collect();
        let table = passes[0].table.expect("a chain is over a lattice");
        let (axes, part) = (self.flow.tables[table].axes.clone(), &self.flow.part);
        let slabs = self.flow.schedule.as_ref().and_then(|schedule| schedule.slabs.get(&table));
        let cut = slabs.filter(|_| axes.len() > 1).map_or([false; 2], |slabs| slabs.is_cut(part.number));
        // Parts that work side by side fill the device together, and so march as far as the whole would.
        let wanted = WANTED_WORKGROUPS.div_ceil(part.abreast.max(1));
        let stencil = Stencil::of(&passes, &axes).expect("a chain is a stencil");
        let back_buffers = self.back_buffers(stencil.stored());
        let tiling =
            Tiling { cut, ..tile(stencil, &axes, folds.iter().map(Fold::ordered_words).sum(), wanted, &self.limits) };
        let workgroups = tiling.workgroups();
        let mut runs: Vec<u32> = axes.iter().map(|axis| axis.size).collect();
        runs[0] = runs[0].div_ceil(RUN);
        let lengths = |ordered: bool| if ordered { runs.clone() } else { vec![workgroups] };
        let sums: Vec<Fold> = folds.iter().filter(|fold| fold.is_ordered()).cloned().collect();
        let layout = levels(&sums, &runs, true, &self.limits).filter(|_| !sums.is_empty()).map(|levels| levels[0]);
        let words = |ordered| layout.filter(|_| ordered).map_or(lengths(ordered).iter().product(), Level::words);
        let columns = |fold: &Fold| self.columns_for(std::slice::from_ref(fold), words(fold.is_ordered()));
        let partials: Vec<_> = folds.iter().flat_map(columns).collect();
        self.add(
            Task::Chain(Chain {
                passes,
                back_buffers: back_buffers.clone(),
                tiling,
                partials: partials.clone(),
                layout,
            }),
            workgroups,
            out,
        );
        self.swap_buffers(&back_buffers, out);
        for ordered in [true, false] {
            let alike = folds.iter().cloned().zip(partials.clone()).filter(|(fold, _)| fold.is_ordered() == ordered);
            let (folds, columns): (Vec<_>, Vec<_>) = alike.unzip();
            if !folds.is_empty() {
                self.conclude(folds, columns, lengths(ordered), ordered && layout.is_some(), out);
            }
        }
    }
}
