//! Finds the parts of row code that can run a strip at a time, and what passes in and out of each.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::cpu::code::{Instruction, Operand, Register};
use crate::cpu::compile::draft::{Access, Assignment, Draft, Term, Uses};
use crate::cpu::vector::Action;

/// Each vector of a strip takes so many assignments before the next vector has its turn. That is few enough for the
/// processor to overlap them all, and their short-lived values need registers only once.
const TURN: usize = 8;

/// Consecutive drafts that no jump enters or leaves.
pub(super) struct Region {
    pub segments: Vec<Segment>,
    /// The registers that hold bools.
    pub masks: HashSet<Register>,
    /// The registers that gathers add an offset to.
    pub bases: HashSet<Register>,
    /// The labels that begin loops.
    pub loops: HashSet<u32>,
}

/// One draft, or a whole branch or loop.
pub(super) struct Segment {
    /// What to load from the block's registers before it, and to store in them after it.
    pub inputs: Vec<Register>,
    pub outputs: Vec<Register>,
    pub drafts: Vec<Draft>,
}

fn target(draft: &Draft) -> Option<u32> {
    if let Draft::Ready(Instruction::Jump { to, .. } | Instruction::Next { to, .. }) = draft { Some(*to) } else { None }
}

/// The positions of each jump and of its label.
fn jumps(drafts: &[Draft]) -> Vec<(usize, usize)> {
    let label =
        |(position, draft): (usize, &Draft)| if let Draft::Label(l) = draft { Some((*l, position)) } else { None };
    let labels: HashMap<u32, usize> = drafts.iter().enumerate().filter_map(label).collect();
    drafts.iter().enumerate().filter_map(|(position, draft)| Some((position, labels[&target(draft)?]))).collect()
}

/// Which drafts need a whole block at once: spreads, inserts, and the jumps around them.
pub(super) fn barriers(drafts: &[Draft]) -> Vec<bool> {
    let whole = |draft: &Draft| match draft {
        Draft::BeginSpread | Draft::EndSpread(_) => true,
        Draft::Assignments(_) | Draft::Label(_) => false,
        Draft::Ready(instruction) => !instruction.runs_by_strips(),
    };
    let (mut barriers, jumps): (Vec<bool>, _) = (drafts.iter().map(whole).collect(), jumps(drafts));
    loop {
        let positions: Vec<usize> = (0..drafts.len()).filter(|&position| barriers[position]).collect();
        let mut changed = false;
        for &(jump, label) in &jumps {
            let next = positions.get(positions.partition_point(|&position| position < jump.min(label)));
            if next.is_some_and(|&next| next <= jump.max(label)) && !(barriers[jump] && barriers[label]) {
                (barriers[jump], barriers[label], changed) = (true, true, true);
            }
        }
        if !changed {
            break;
        }
    }
    // The greatest count is that of the loop after it, and must cover as many lanes as the loop does.
    let mut next_jump = false;
    for (draft, barrier) in drafts.iter().zip(&mut barriers).rev() {
        match draft {
            Draft::Ready(Instruction::Jump { .. }) => next_jump = *barrier,
            Draft::Ready(Instruction::Greatest { .. }) => *barrier = next_jump,
            _ => {}
        }
    }
    barriers
}

impl Region {
    /// `uses` are those in the whole row code.
    pub fn new(drafts: Vec<Draft>, uses: &[Uses]) -> Region {
        let turns = |draft| match draft {
            Draft::Assignments(all) => {
                coalesced(all, uses).chunks(TURN).map(|turn| Draft::Assignments(turn.to_vec())).collect()
            }
            other => vec![other],
        };
        let drafts: Vec<Draft> = drafts.into_iter().flat_map(turns).collect();
        let jumps = jumps(&drafts);
        let backward = jumps.iter().filter(|(jump, label)| label < jump);
        let loops = backward.filter_map(|(jump, _)| target(&drafts[*jump])).collect();
        let base = |draft: &Draft| match draft {
            Draft::Ready(Instruction::Gather { positions, offset: Some(_), .. }) => Some(*positions),
            _ => None,
        };
        let (masks, bases) = (masks(&drafts), drafts.iter().filter_map(base).collect());
        let (spans, mut drafts) = (spans(drafts.len(), &jumps), drafts.into_iter());
        let segment = |span: Range<usize>| Segment {
            inputs: vec![],
            outputs: vec![],
            drafts: drafts.by_ref().take(span.len()).collect(),
        };
        let mut segments: Vec<Segment> = spans.into_iter().map(segment).collect();
        connect(&mut segments, uses);
        Region { segments, masks, bases, loops }
    }

    pub fn drafts(&self) -> impl Iterator<Item = &Draft> {
        self.segments.iter().flat_map(|segment| &segment.drafts)
    }
}

/// Has a value that is only copied go straight to the copy's register, if nothing uses that in between.
fn coalesced(assignments: Vec<Assignment>, uses: &[Uses]) -> Vec<Assignment> {
    let mut kept: Vec<Assignment> = Vec::new();
    // Where each register was last written, and last touched at all.
    let (mut written, mut touched) = (HashMap::new(), HashMap::new());
    for Assignment { to, term } in assignments {
        let source = match term {
            Term::Copy(Operand::Register(from)) if matches!(uses[from.0 as usize], Uses { reads: 1, writes: 1 }) => {
                written.get(&from).copied().filter(|source| touched.get(&to).is_none_or(|last| last <= source))
            }
            _ => None,
        };
        let position = source.unwrap_or_else(|| {
            touched.extend(term.reads().map(|register| (register, kept.len())));
            kept.push(Assignment { to, term });
            kept.len() - 1
        });
        kept[position].to = to;
        written.insert(to, position);
        touched.insert(to, position);
    }
    kept
}

/// Cuts positions wherever no jump passes.
fn spans(length: usize, jumps: &[(usize, usize)]) -> Vec<Range<usize>> {
    let mut reach: Vec<usize> = (1..=length).collect();
    for &(jump, label) in jumps {
        reach[jump.min(label)] = reach[jump.min(label)].max(jump.max(label) + 1);
    }
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (position, end) in reach.into_iter().enumerate() {
        match spans.last_mut() {
            Some(span) if position < span.end => span.end = span.end.max(end),
            _ => spans.push(position..end),
        }
    }
    spans
}

/// How a region uses a register.
struct Use {
    register: Register,
    uses: Uses,
    /// The segment that first touches it, unless that is sure to overwrite it.
    needed: Option<usize>,
    written: Option<usize>,
}

/// Gives the segments their inputs and outputs.
fn connect(segments: &mut [Segment], everywhere: &[Uses]) {
    let (mut found, mut positions) = (Vec::<Use>::new(), HashMap::new());
    for (index, segment) in segments.iter_mut().enumerate() {
        let straight = segment.drafts.len() == 1;
        for draft in &mut segment.drafts {
            draft.registers(&mut |&mut register, access| {
                let position = *positions.entry(register).or_insert_with(|| {
                    let needed = (access == Access::Read || !straight).then_some(index);
                    found.push(Use { register, uses: Uses::default(), needed, written: None });
                    found.len() - 1
                });
                let found = &mut found[position];
                match access {
                    Access::Read => found.uses.reads += 1,
                    Access::Write | Access::View => {
                        (found.uses.writes, found.written) = (found.uses.writes + 1, Some(index))
                    }
                }
            });
        }
    }
    for Use { register, uses, needed, written } in found {
        let all = everywhere[register.0 as usize];
        if let Some(index) = needed.filter(|_| all.writes > uses.writes) {
            segments[index].inputs.push(register);
        }
        if let Some(index) = written.filter(|_| all.writes > uses.writes || all.reads > uses.reads) {
            segments[index].outputs.push(register);
        }
    }
}

/// What comparisons give, and whatever is made of that by logic alone.
fn masks(drafts: &[Draft]) -> HashSet<Register> {
    let mut masks = HashSet::new();
    // A loop's variable may turn out to be one only at the loop's end.
    for draft in drafts.iter().chain(drafts) {
        let Draft::Assignments(assignments) = draft else { continue };
        for &Assignment { to, term } in assignments {
            let operands = match term {
                Term::Binary(action, ..) if super::arithmetic::comparison(action).is_some() => {
                    masks.insert(to);
                    continue;
                }
                Term::Copy(a) => [a, a],
                Term::Binary(Action::And | Action::Or | Action::Xor, a, b) | Term::Select(_, a, b) => [a, b],
                Term::Unary(..) | Term::Binary(..) => continue,
            };
            if operands.iter().any(|operand| operand.register().is_some_and(|register| masks.contains(&register))) {
                masks.insert(to);
            }
        }
    }
    masks
}
