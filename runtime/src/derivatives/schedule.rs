//! Which states to keep, and when to take steps again, so as to visit a run's states from last to first.
//!
//! This is the binomial schedule of Griewank and Walther's *revolve*. With `c` checkpoints, and no step taken more than `t`
//! times, `(c + t)! / (c! t!)` steps can be reversed, and no other schedule takes fewer steps in all.

/// Steps and slots are counted from 0, and the state of a step is the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// Takes steps forward.
    Advance(u32),
    /// Keeps the present state: enough to go on from if `restarts`, and otherwise only to go back through its step.
    Save { slot: usize, restarts: bool },
    /// Goes on from the state of this step, which is in the slot.
    Restore { slot: usize, step: u32 },
    /// The present state is that of the last step, which is now to be taken and then reversed.
    Turn,
    /// Goes back through the step whose state is in the slot.
    Reverse { slot: usize },
}

#[derive(Clone)]
pub(super) struct Schedule {
    /// How many slots a run may go on from. One more holds the state of the step that is about to be reversed.
    checkpoints: u32,
    /// The step whose state is in each slot.
    saved: Vec<u32>,
    /// The step that would be taken next, unless the run has gone past what is left.
    now: Option<u32>,
    /// The steps that are still to be reversed.
    left: u32,
    has_turned: bool,
}

impl Schedule {
    /// There is at least one checkpoint.
    pub fn new(steps: u32, checkpoints: u32) -> Self {
        Self { checkpoints, saved: Vec::new(), now: Some(0), left: steps, has_turned: false }
    }

    /// How far to go from a step, whose state is in this slot, before saving another.
    fn stride(&self, slot: usize, step: u32) -> u32 {
        let (length, slots) = (u64::from(self.left - step), u64::from(self.checkpoints) - slot as u64);
        if slots == 1 {
            return length as u32 - 1;
        }
        // The most steps that can be reversed with one round fewer than `length` needs.
        let (mut reach, mut times) = (1, 0);
        while reach * (slots + times + 1) / (times + 1) < length {
            (reach, times) = (reach * (slots + times + 1) / (times + 1), times + 1);
        }
        reach.min(length - reach * slots / (slots + times)) as u32
    }
}

impl Iterator for Schedule {
    type Item = Action;

    fn next(&mut self) -> Option<Action> {
        let (last, slot) = (self.left.checked_sub(1)?, self.saved.len().wrapping_sub(1));
        Some(match (self.now, self.saved.last().copied()) {
            (Some(now), _) if now == last && !self.has_turned => {
                (self.has_turned, self.now, self.left) = (true, None, last);
                Action::Turn
            }
            (Some(now), top) if top != Some(now) => {
                let slot = self.saved.len();
                self.saved.push(now);
                Action::Save { slot, restarts: now < last && self.stride(slot, now) > 1 }
            }
            (_, Some(top)) if top == last => {
                self.saved.pop();
                (self.now, self.left) = (None, last);
                Action::Reverse { slot }
            }
            (Some(now), _) => {
                let steps = self.stride(slot, now);
                self.now = Some(now + steps);
                Action::Advance(steps)
            }
            (None, top) => {
                self.now = top;
                Action::Restore { slot, step: top.expect("the first state is kept to the end") }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Follows a schedule, checking each action, and gives the steps that it takes forward before their reversals.
    fn follow(steps: u32, checkpoints: u32) -> u32 {
        let (mut slots, mut now, mut left, mut taken) = (vec![None; checkpoints as usize + 1], 0, steps, 0);
        for action in Schedule::new(steps, checkpoints) {
            match action {
                Action::Advance(steps) => (now, taken) = (now + steps, taken + steps),
                Action::Save { slot, restarts } => {
                    assert!(!restarts || slot < checkpoints as usize);
                    slots[slot] = Some((now, restarts));
                }
                Action::Restore { slot, step } => {
                    assert_eq!(slots[slot], Some((step, true)));
                    now = step;
                }
                Action::Turn => {
                    assert_eq!((now + 1, left), (steps, steps));
                    left -= 1;
                }
                Action::Reverse { slot } => {
                    left -= 1;
                    assert_eq!(slots[slot].map(|(step, _)| step), Some(left));
                }
            }
        }
        assert_eq!(left, 0);
        taken
    }

    #[test]
    fn every_step_is_reversed_in_turn_with_the_fewest_steps_forward() {
        // The fewest, by trying every first stride.
        let mut fewest: Vec<u32> = (0..60_u32).map(|steps| steps * steps.saturating_sub(1) / 2).collect();
        for checkpoints in 1..8 {
            assert_eq!(Vec::from_iter((0..60).map(|steps| follow(steps, checkpoints))), fewest);
            let fewer = fewest.clone();
            for steps in 2..60 {
                let costs = (1..steps).map(|first| first as u32 + fewest[first] + fewer[steps - first]);
                fewest[steps] = costs.min().unwrap();
            }
        }
    }

    #[test]
    fn a_long_run_needs_few_checkpoints() {
        assert!(follow(100_000, 17) < 700_000);
        assert_eq!(follow(100_000, 100_000), 99_999);
    }
}
