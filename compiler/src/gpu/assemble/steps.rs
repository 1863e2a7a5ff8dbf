//! The macro steps of a plan: its ways to take several steps for less than they would cost one by one.

use super::commands::Swaps;
use super::{Assembler, Ways};
use crate::flow::Entry;
use crate::gpu::piece::Node;
use crate::gpu::{Command, MacroStep, PlanError};
use crate::settings::Optimisation;

const OVERLAPPED_STEPS: u32 = 16;
/// The lengths of the macro steps that have lean steps between two full ones.
const LEAN_MACRO_STEPS: [u32; 3] = [64, 16, 4];
const STEPS_BETWEEN_EPILOGUES: u32 = 64;

impl Assembler<'_> {
    pub(super) fn macro_steps(&mut self, mut ways: Ways) -> Result<Vec<MacroStep>, PlanError> {
        let (step, lean) = (ways.remove(&Entry::Step).unwrap_or_default(), ways.remove(&Entry::Lean));
        let epilogue = ways.remove(&Entry::Epilogue);
        let mut macro_steps = Vec::new();
        if let Some((Entry::MacroStep(steps), macro_step)) = ways.pop_first() {
            macro_steps.push(MacroStep { steps, commands: self.routine(macro_step)? });
        }
        let longest = macro_steps.first().map_or(u32::MAX, |macro_step| macro_step.steps);
        match lean {
            Some(lean) => macro_steps.extend(self.lean_steps(step, lean)?),
            None => macro_steps.extend(self.steps(step)?.into_iter().filter(|other| other.steps < longest)),
        }
        if let Some(epilogue) = epilogue {
            macro_steps = with_epilogue(macro_steps, &self.routine(epilogue)?);
        }
        Ok(macro_steps)
    }

    /// The ways to take steps: if one workgroup can take a full step, it takes many in one dispatch.
    fn steps(&mut self, step: Vec<Node>) -> Result<Vec<MacroStep>, PlanError> {
        let grouper = self.grouper().filter(|_| self.settings.allows(Optimisation::MergeSteps));
        let Some(most) = grouper.and_then(|grouper| grouper.most_times(&step)) else {
            let mut macro_steps = Vec::from_iter(self.overlapped(&step)?);
            macro_steps.push(MacroStep { steps: 1, commands: self.routine(step)? });
            return Ok(macro_steps);
        };
        let lengths = std::iter::successors(Some(most), |steps| (*steps > 1).then(|| steps.div_ceil(4)));
        let mut macro_steps = Vec::new();
        for steps in lengths {
            let solo = Node::Solo { times: steps, body: step.clone() };
            macro_steps.push(MacroStep { steps, commands: self.nodes(&[solo], &mut Swaps::new())? });
        }
        Ok(macro_steps)
    }

    fn lean_steps(&mut self, full: Vec<Node>, lean: Vec<Node>) -> Result<Vec<MacroStep>, PlanError> {
        let (full, lean) = (self.routine(full)?, self.routine(lean)?);
        let between = |steps| [Command::Repeat { count: steps - 2, body: lean.clone() }];
        let macro_step = |steps| MacroStep { steps, commands: [&full[..], &between(steps), &full].concat() };
        Ok([Vec::from(LEAN_MACRO_STEPS.map(macro_step)), vec![MacroStep { steps: 1, commands: full }]].concat())
    }

    /// Several steps, if each begins and ends with small work, so that one dispatch can end a step and begin the next.
    fn overlapped(&mut self, step: &[Node]) -> Result<Option<MacroStep>, PlanError> {
        let grouper = self.grouper().filter(|_| self.settings.allows(Optimisation::MergeSteps));
        let is_small = |node: &&Node| {
            grouper.as_ref().and_then(|grouper| grouper.most_times(std::slice::from_ref(node))).is_some()
        };
        let (head, tail) = (step.iter().take_while(is_small).count(), step.iter().rev().take_while(is_small).count());
        if head == 0 || tail == 0 || head + tail >= step.len() {
            return Ok(None);
        }
        let between = self.routine([&step[head..], &step[..head]].concat())?;
        let mut commands = self.routine(step[..head].to_vec())?;
        commands.push(Command::Repeat { count: OVERLAPPED_STEPS - 1, body: between });
        commands.extend(self.routine(step[head..].to_vec())?);
        Ok(Some(MacroStep { steps: OVERLAPPED_STEPS, commands }))
    }
}

/// Ends each of `macro_steps` with `epilogue`, and adds longer ones so that a long run seldom pays for it.
fn with_epilogue(mut macro_steps: Vec<MacroStep>, epilogue: &[Command]) -> Vec<MacroStep> {
    while macro_steps[0].steps < STEPS_BETWEEN_EPILOGUES {
        let MacroStep { steps, commands } = &macro_steps[0];
        let longer =
            MacroStep { steps: 4 * steps, commands: vec![Command::Repeat { count: 4, body: commands.clone() }] };
        macro_steps.insert(0, longer);
    }
    macro_steps.iter_mut().for_each(|macro_step| macro_step.commands.extend_from_slice(epilogue));
    macro_steps
}
