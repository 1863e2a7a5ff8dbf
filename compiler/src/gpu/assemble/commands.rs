//! Turns branches and loops into commands, and keeps track of which buffer each column is in.

use std::collections::BTreeSet;

use super::Assembler;
use crate::deep;
use crate::flow::{ColumnId, Loop, SlotId};
use crate::gpu::piece::{Node, Task};
use crate::gpu::schedule::copy;
use crate::gpu::{ARGUMENTS, Command, MOST_GIVEN, PlanError};

/// The pairs of columns that have traded buffers an odd number of times.
pub(super) type Swaps = BTreeSet<(ColumnId, ColumnId)>;

impl Assembler<'_> {
    pub(super) fn routine(&mut self, mut nodes: Vec<Node>) -> Result<Vec<Command>, PlanError> {
        if let Some(grouper) = self.grouper() {
            nodes = grouper.group(nodes);
        }
        self.nodes(&nodes, &mut Swaps::new())
    }

    pub(super) fn nodes(&mut self, nodes: &[Node], swaps: &mut Swaps) -> Result<Vec<Command>, PlanError> {
        let mut commands = Vec::new();
        for node in nodes {
            match node {
                // A copy may be made afresh in each round, so its address says nothing.
                Node::Piece(piece) if matches!(piece.task, Task::Copy { .. }) => commands.extend(self.piece(piece)?),
                Node::Piece(piece) => commands.extend(self.remembered(node, |this| this.piece(piece))?),
                Node::Solo { times, body } => commands.extend(self.remembered(node, |this| this.solo(*times, body))?),
                Node::Static { control, body } => commands.extend(self.static_loop(control, body, swaps)?),
                Node::Swap(first, second) => {
                    *swaps = &*swaps ^ &Swaps::from([(*first, *second)]);
                    commands.push(Command::Swap(self.memory.array(*first).buffer, self.memory.array(*second).buffer));
                }
                Node::When { flag, body } => commands.extend(self.branch(*flag, body)?),
                Node::Repeat { count, body } => {
                    let mut each_round = Swaps::new();
                    commands.push(Command::Repeat { count: *count, body: deep(|| self.nodes(body, &mut each_round))? });
                    if count % 2 == 1 {
                        *swaps = &*swaps ^ &each_round;
                    }
                }
                &Node::While { flag, odd, tally, steady, ref body } => {
                    commands.extend(self.repetition([flag, odd, tally], steady, body)?)
                }
            }
        }
        Ok(commands)
    }

    /// A `Repeat` for each run of rounds that are alike.
    fn static_loop(&mut self, control: &Loop, body: &[Node], swaps: &mut Swaps) -> Result<Vec<Command>, PlanError> {
        let (is_outermost, mut commands, mut done) = (self.first_rounds.is_none(), Vec::new(), 0);
        self.first_rounds.get_or_insert_default();
        while self.known.round(control, done).expect("the control has been run before") {
            let round = deep(|| self.nodes(body, swaps))?;
            match commands.last_mut() {
                Some(Command::Repeat { count, body }) if *body == round => *count += 1,
                _ => commands.push(Command::Repeat { count: 1, body: round }),
            }
            done += 1;
        }
        self.first_rounds.take_if(|_| is_outermost);
        Ok(commands)
    }

    /// What `make` gives for `node`. In a static loop it is made once, and only its arguments change.
    fn remembered(
        &mut self,
        node: &Node,
        make: impl FnOnce(&mut Self) -> Result<Vec<Command>, PlanError>,
    ) -> Result<Vec<Command>, PlanError> {
        let address = std::ptr::from_ref(node);
        if let Some(first) = self.first_rounds.as_ref().and_then(|made| made.get(&address)).cloned() {
            return Ok(self.in_this_round(first));
        }
        let commands = make(self)?;
        self.first_rounds.iter_mut().for_each(|made| _ = made.insert(address, commands.clone()));
        Ok(commands)
    }

    fn in_this_round(&mut self, mut commands: Vec<Command>) -> Vec<Command> {
        for command in &mut commands {
            match command {
                Command::Dispatch(number) => {
                    let Some((given, variants)) = self.variants.get_mut(number) else { continue };
                    let words: Vec<u32> = given.iter().map(|name| self.known.word(*name)).collect();
                    *number = *variants.entry(words).or_insert_with_key(|words| {
                        let mut dispatch = self.dispatches[*number as usize].clone();
                        dispatch.arguments[ARGUMENTS - MOST_GIVEN..].copy_from_slice(words);
                        self.dispatches.push(dispatch);
                        self.dispatches.len() as u32 - 1
                    });
                }
                Command::Repeat { body, .. } | Command::While { body, .. } => {
                    *body = self.in_this_round(std::mem::take(body))
                }
                Command::Swap(..) => {}
            }
        }
        commands
    }

    /// Commands that do nothing unless `flag` is set.
    fn guarded(&mut self, flag: SlotId, body: &[Node], swaps: &mut Swaps) -> Result<Vec<Command>, PlanError> {
        self.guards.push(flag);
        let commands = deep(|| self.nodes(body, swaps));
        self.guards.pop();
        commands
    }

    /// The host cannot know whether `body` ran, so every column is brought back to the buffer that it began in.
    fn branch(&mut self, flag: SlotId, body: &[Node]) -> Result<Vec<Command>, PlanError> {
        let mut swaps = Swaps::new();
        let commands = self.guarded(flag, body, &mut swaps)?;
        Ok([commands, self.evened(flag, swaps)?].concat())
    }

    /// Copies each pair's first column to its second, if `flag` is set, and swaps them once more.
    fn evened(&mut self, flag: SlotId, swaps: Swaps) -> Result<Vec<Command>, PlanError> {
        let across = |(first, second)| [copy(self.flow, first, second), Node::Swap(first, second)];
        let nodes: Vec<Node> = swaps.into_iter().flat_map(across).collect();
        self.guarded(flag, &nodes, &mut Swaps::new())
    }

    /// If a round leaves columns in their second buffers, rounds are played in pairs, and the columns are brought
    /// back only if the loop ends between two.
    fn repetition(
        &mut self,
        [flag, odd, tally]: [SlotId; 3],
        steady: bool,
        body: &[Node],
    ) -> Result<Vec<Command>, PlanError> {
        let mut swaps = Swaps::new();
        let round = self.guarded(flag, body, &mut swaps)?;
        // A round that waits for a loop of its own costs more when idle than a copy does.
        if round.iter().any(Command::has_while) {
            let body = [self.evened(flag, swaps)?, round].concat();
            return Ok(vec![Command::While { flag: flag.0, tally: tally.0, rounds: 1, steady: false, body }]);
        }
        let (rounds, body) =
            if swaps.is_empty() { (1, round) } else { (2, vec![Command::Repeat { count: 2, body: round }]) };
        let back: Vec<Node> = swaps.iter().map(|(first, second)| copy(self.flow, *second, *first)).collect();
        let repeated = Command::While { flag: flag.0, tally: tally.0, rounds, steady, body };
        Ok([vec![repeated], self.guarded(odd, &back, &mut swaps)?].concat())
    }
}
