//! Guesses how often to play the body of a `while` before looking at its flag.

use lusine_compiler::gpu::Command;

/// A look leaves the device idle for about as long as this many dispatches that do nothing.
const DISPATCHES_IN_A_LOOK: u64 = 32;
const MOST_SPARE_PLAYS: u64 = 4;
/// The most plays between two looks at a loop that has outrun its forecast.
const MOST_UNFORESEEN_PLAYS: u32 = 128;

/// What one loop has done so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Forecast {
    /// The loop's tally of rounds when it last ended.
    tally: u32,
    /// The plays that it needed the last two times.
    needed: [u32; 2],
    /// The rounds that it takes every time, if that is sure.
    pub steady: Option<u32>,
}

impl Forecast {
    /// How many plays of `body` to make after `played`.
    pub fn next(&self, played: u32, body: &[Command]) -> u32 {
        let expected = self.needed[0].min(self.needed[1]);
        let spare = (DISPATCHES_IN_A_LOOK / dispatches(body).max(1)).min(MOST_SPARE_PLAYS) as u32;
        match (played, body.iter().any(Command::has_while)) {
            (0, true) => expected.max(1),
            (_, true) => 1,
            (0, false) => (expected + expected / 32 + spare.min(1)).max(spare).max(1),
            (_, false) => (played - expected).max(played / 8).clamp(spare.max(1), MOST_UNFORESEEN_PLAYS),
        }
    }

    /// Hears that the loop ended within `played` plays of `rounds` each, and left this `tally`.
    pub fn learn(&mut self, tally: u32, rounds: u32, played: u32, steady: bool) {
        let taken = tally.wrapping_sub(self.tally).min(played.saturating_mul(rounds));
        *self = Forecast { tally, needed: [taken.div_ceil(rounds), self.needed[0]], steady: steady.then_some(taken) };
    }

    /// The plays that it needs, if no look is needed to tell. They are taken to be made.
    pub fn sure_plays(&mut self) -> Option<u32> {
        self.tally = self.tally.wrapping_add(self.steady?);
        Some(self.needed[0])
    }
}

fn dispatches(commands: &[Command]) -> u64 {
    let of = |command: &Command| match command {
        Command::Dispatch(_) => 1,
        Command::Swap(..) => 0,
        Command::Repeat { count, body } => dispatches(body).saturating_mul((*count).into()),
        Command::While { body, .. } => dispatches(body),
    };
    commands.iter().map(of).fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The looks and the plays that each run of a loop takes, if they need these plays of so many dispatches.
    fn runs(needs: &[u32], dispatches: usize) -> Vec<(u32, u32)> {
        let body = vec![Command::Dispatch(0); dispatches];
        let (mut forecast, mut tally) = (Forecast::default(), 0);
        let run = |needed: &u32| {
            let (mut looks, mut played) = (0, 0);
            while looks == 0 || played < *needed {
                (looks, played) = (looks + 1, played + forecast.next(played, &body));
            }
            tally += needed;
            forecast.learn(tally, 1, played, false);
            (looks, played)
        };
        needs.iter().map(run).collect()
    }

    #[test]
    fn a_steady_loop_is_looked_at_once() {
        assert_eq!(runs(&[50, 50, 51, 49], 3), [(5, 64), (5, 64), (1, 52), (1, 52)]);
    }

    #[test]
    fn a_long_body_is_not_played_once_more_on_the_chance() {
        assert_eq!(runs(&[2, 2, 2], 100), [(2, 2), (2, 2), (1, 2)]);
    }

    #[test]
    fn a_loop_that_seldom_runs_is_not_played_in_vain() {
        assert_eq!(runs(&[0, 500, 0, 0], 3)[2..], [(1, 4), (1, 4)]);
    }
}
