//! Gives runs of small pieces to one workgroup, whose barriers cost far less than dispatches.

use super::Target;
use super::cost::Cost;
use super::piece::{Node, Task};
use super::tail::attach;
use crate::deep;
use crate::flow::Flow;

/// Regions nest no more deeply than this in one shader.
const MOST_DEPTH: u32 = 12;
/// The most pieces in one shader, which bounds the time to compile it.
const MOST_PIECES: usize = 64;
/// The operations of a thread in one dispatch, which keep it to some milliseconds.
const MOST_OPERATIONS: u64 = 2_000_000;
/// The rounds of a thread's loops in one dispatch, on a device that stops them at 65,535.
const MOST_CAPPED_ROUNDS: u64 = 30_000;
const MOST_STEPS: u64 = 256;

#[derive(Clone, Copy, Default)]
struct Size {
    cost: Cost,
    pieces: usize,
}

impl Size {
    fn plus(self, other: Size) -> Size {
        Size { cost: self.cost.plus(other.cost), pieces: self.pieces + other.pieces }
    }
}

pub struct Grouper<'a> {
    pub flow: &'a Flow,
    pub target: &'a Target,
}

impl Grouper<'_> {
    pub fn group(&self, nodes: Vec<Node>) -> Vec<Node> {
        let (mut grouped, mut run, mut held) = (Vec::new(), Vec::new(), Size::default());
        for mut node in nodes {
            let size = self.size(&node, 0);
            if !size.is_some_and(|size| self.fits(held.plus(size))) {
                self.end_run(&mut run, &mut grouped);
                held = Size::default();
            }
            if let Some(size) = size {
                held = held.plus(size);
                run.push(node);
                continue;
            }
            if let Node::When { body, .. }
            | Node::Repeat { body, .. }
            | Node::While { body, .. }
            | Node::Static { body, .. } = &mut node
            {
                *body = deep(|| self.group(std::mem::take(body)));
            }
            grouped.push(node);
        }
        self.end_run(&mut run, &mut grouped);
        grouped
    }

    /// How many times over one dispatch may run `nodes`, if one workgroup can run them all.
    pub fn most_times(&self, nodes: &[Node]) -> Option<u32> {
        let cost = self.total(nodes, 0).filter(|size| self.fits(*size))?.cost;
        let rounds = if self.target.capped { MOST_CAPPED_ROUNDS / (cost.rounds + 1) } else { u64::MAX };
        Some(MOST_STEPS.min(MOST_OPERATIONS / cost.operations.max(1)).min(rounds).max(1) as u32)
    }

    fn fits(&self, size: Size) -> bool {
        size.pieces <= MOST_PIECES
            && size.cost.operations <= MOST_OPERATIONS
            && (!self.target.capped || size.cost.rounds <= MOST_CAPPED_ROUNDS)
    }

    fn total(&self, nodes: &[Node], depth: u32) -> Option<Size> {
        nodes.iter().try_fold(Size::default(), |total, node| Some(total.plus(self.size(node, depth)?)))
    }

    /// What `node` would cost one workgroup, if it is small.
    fn size(&self, node: &Node, depth: u32) -> Option<Size> {
        let inside = |body: &[Node], usual: u64, worst: u64| {
            let size = if depth < MOST_DEPTH { self.total(body, depth + 1)? } else { return None };
            Some(Size { cost: size.cost.times(usual, worst), ..size })
        };
        let size = match node {
            Node::Piece(piece) if !piece.is_small(self.flow) => None,
            Node::Piece(piece) => {
                let (cost, workgroups) = (piece.cost(self.flow), u64::from(piece.workgroups));
                let barrier = Cost { operations: 50, rounds: 0 };
                // A device that caps loops is software, whose time to compile grows far faster than a shader's
                // barriers.
                let pieces = if self.target.capped { weight_in_software(&piece.task) } else { 1 };
                Some(Size { cost: cost.times(workgroups, workgroups).plus(barrier), pieces })
            }
            Node::Swap(..) | Node::Static { .. } | Node::Solo { .. } => None,
            Node::When { body, .. } => inside(body, 1, 1),
            Node::Repeat { count, body } => inside(body, (*count).into(), (*count).into()),
            Node::While { body, .. } => inside(body, 64, u64::MAX),
        };
        size.filter(|size| self.fits(*size))
    }

    fn end_run(&self, run: &mut Vec<Node>, grouped: &mut Vec<Node>) {
        match run[..] {
            [] => {}
            _ if attach(self.flow, self.target, grouped, run) => run.clear(),
            [Node::Piece(_)] => grouped.append(run),
            _ => grouped.push(Node::Solo { times: 1, body: std::mem::take(run) }),
        }
    }
}

/// How many pieces a task counts as where compiling is slow: a shader then holds a few light passes, or one heavy one.
fn weight_in_software(task: &Task) -> usize {
    match task {
        Task::Once { .. } => 1,
        Task::Scatter(_) => MOST_PIECES / 2 + 1,
        _ => MOST_PIECES / 10 + task.passes().iter().map(|pass| crate::flow::size(&pass.body) / 64).sum::<usize>(),
    }
}
