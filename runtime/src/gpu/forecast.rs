//! Guesses how often to play the body of a `while` before looking at its flag. A look leaves the device idle for about
//! as long as thirty dispatches that do nothing.

const FEWEST_PLAYS: u32 = 4;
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
    /// How many plays to make after `played`. With `nested`, each of them waits for a loop inside it.
    pub fn next(&self, played: u32, nested: bool) -> u32 {
        let expected = self.needed[0].min(self.needed[1]);
        match played {
            0 if nested => expected.max(1),
            0 => (expected + expected / 32 + 1).max(FEWEST_PLAYS),
            _ if nested => 1,
            _ => (played - expected).max(played / 8).clamp(FEWEST_PLAYS, MOST_UNFORESEEN_PLAYS),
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The looks and the plays that each run of a loop takes, if they need these plays.
    fn runs(needs: &[u32]) -> Vec<(u32, u32)> {
        let (mut forecast, mut tally) = (Forecast::default(), 0);
        let run = |needed: &u32| {
            let (mut looks, mut played) = (0, 0);
            while looks == 0 || played < *needed {
                (looks, played) = (looks + 1, played + forecast.next(played, false));
            }
            tally += needed;
            forecast.learn(tally, 1, played, false);
            (looks, played)
        };
        needs.iter().map(run).collect()
    }

    #[test]
    fn a_steady_loop_is_looked_at_once() {
        assert_eq!(runs(&[50, 50, 51, 49]), [(5, 64), (5, 64), (1, 52), (1, 52)]);
    }

    #[test]
    fn a_loop_that_seldom_runs_is_not_played_in_vain() {
        assert_eq!(runs(&[0, 500, 0, 0])[2..], [(1, 4), (1, 4)]);
    }
}
