//! Transformations of `Flow`. `pipeline.rs` gives their order.

mod absorb;
mod atomics;
mod chain;
mod compose;
mod copies;
mod delay;
mod epilogue;
mod flatten;
mod fuse;
mod gather;
mod group;
mod groupwise;
mod indexes;
mod interleave;
mod members;
mod pair;
mod recompute;
mod repeat;
mod rounds;
mod scatter;
mod scratch;
mod sends;
mod sharing;
mod staleness;
mod stencil;

pub(crate) use atomics::expand_scatters;
pub(crate) use copies::gather_ahead;
pub(crate) use epilogue::split_epilogue;
pub(crate) use flatten::flatten_branches;
pub(crate) use groupwise::fold_groups_once;
pub(crate) use indexes::expand_indexes;
pub(crate) use recompute::{make_lean_step, recompute};
pub(crate) use repeat::{make_macro_steps, write_out_substeps};
pub(crate) use scatter::scatter;
pub(crate) use scratch::share_scratch;
pub(crate) use sends::expand_sends;
pub use stencil::{Halo, MOST_REACH, Reading, Stage, Stencil, Version};

use crate::flow::{Block, Flow, Rebuilder};
use crate::settings::{Optimisation, Settings};

/// Folds constants, shares what is computed twice, and moves out of loops what they do not change.
pub(crate) fn simplify(flow: &mut Flow, _: &Settings) {
    flow.transform(|flow, block| Rebuilder::repeat(flow, &block, 1));
}

/// Fuses passes and folds, and chains the stencils that remain.
pub(crate) fn combine(flow: &mut Flow, settings: &Settings) {
    flow.transform(|flow, block| fused(flow, settings, block));
    rounds::join_rounds(flow, settings);
    flow.transform(|flow, block| chained(flow, settings, block));
}

fn combined(flow: &mut Flow, settings: &Settings, block: Block) -> Block {
    let block = fused(flow, settings, block);
    chained(flow, settings, block)
}

fn fused(flow: &mut Flow, settings: &Settings, mut block: Block) -> Block {
    if settings.allows(Optimisation::Fuse) {
        // Folds in two passes can be fused once the passes are, and their bounds are seen to be the same.
        for fuse in [fuse::fuse_passes, fuse::fuse_folds] {
            fuse(flow, &mut block.statements);
            block = Rebuilder::repeat(flow, &block, 1);
        }
    }
    block
}

fn chained(flow: &Flow, settings: &Settings, mut block: Block) -> Block {
    if let Some(tiles) = settings.tiles.filter(|_| settings.allows(Optimisation::Tile)) {
        chain::chain(flow, &tiles, &mut block.statements);
    }
    block
}
