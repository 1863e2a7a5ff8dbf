//! Gives the scalar code after a pass to the pass's own dispatch, as its *tail*.
//!
//! Each workgroup counts itself when it is done, and the one that completes the count runs the tail, so none waits for
//! another. Only atomic words are sure to pass between workgroups: the tail may use the faults of the pass and its
//! *published* partial results, which lie in the signal buffer, and nothing else that it writes.

use std::collections::BTreeSet;

use super::Target;
use super::cost::Cost;
use super::piece::{Node, Piece, Task};
use crate::flow::{Effects, Flow, Location, size};

/// With more workgroups than this, counting them takes longer than a dispatch does.
const MOST_WORKGROUPS: u32 = 2048;
/// A longer tail would take registers from the pass.
const MOST_STATEMENTS: usize = 300;
/// Of all its loops together. The time of a dispatch is predicted from its pass alone.
const MOST_ROUNDS: u64 = 32;

pub fn can_have_tail(flow: &Flow, target: &Target, piece: &Piece) -> bool {
    target.device_barriers
        && matches!(piece.task, Task::Rows(_) | Task::Chain(_))
        && (1..=MOST_WORKGROUPS).contains(&piece.workgroups)
        && !piece.is_small(flow)
        && !piece.task.diverges_deeply()
}

/// The piece that `nodes` end with, but for swaps.
pub fn last_piece(nodes: &mut [Node]) -> Option<&mut Piece> {
    match nodes.iter_mut().rfind(|node| !matches!(node, Node::Swap(..)))? {
        Node::Piece(piece) => Some(piece),
        _ => None,
    }
}

/// Makes `run` the tail of the last of `nodes`, if it can be, and says whether it could.
pub fn attach(flow: &Flow, target: &Target, nodes: &mut [Node], run: &[Node]) -> bool {
    let Some(piece) = last_piece(nodes).filter(|piece| piece.tail.is_empty() && can_have_tail(flow, target, piece))
    else {
        return false;
    };
    let (mut tail, mut effects, mut length) = (Vec::new(), Effects::default(), 0);
    for node in run {
        let Node::Piece(next) = node else { return false };
        let Task::Once(once) = &next.task else { return false };
        if Cost::of(&once.statements).rounds > MOST_ROUNDS {
            return false;
        }
        effects.extend(Effects::of(flow, &once.statements));
        length += size(&once.statements);
        tail.push(Piece::clone(next));
    }
    let passes = piece.task.passes();
    let written: BTreeSet<Location> = passes.iter().flat_map(|pass| Effects::of_each(flow, pass).writes).collect();
    let is_stale = |place: &Location| !matches!(place, Location::FaultRegister(_)) && written.contains(place);
    let fits = length <= MOST_STATEMENTS && !effects.reads.union(&effects.writes).any(is_stale);
    if fits {
        piece.tail = tail;
    }
    fits
}
