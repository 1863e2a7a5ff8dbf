//! Learns how long each shader takes, so that no submission nears the time after which a system resets its GPU: two
//! seconds on Windows, and some tenths on Metal. `web/player/timing.js` does the same in a browser.
//!
//! Nothing is assumed of a shader that has not been timed, so it starts with one workgroup.

use std::collections::BTreeSet;

use lusine_compiler::gpu::{ARGUMENT_END, ARGUMENT_FIRST, Dispatch};

/// The seconds that a submission should take at most.
pub(super) const BUDGET: f64 = 0.05;
/// One timing divides an estimate by no more than this.
const MOST_FALL: f64 = 16.0;
/// Where one workgroup alone nears the budget, a part may take this many times as long, and so fill the device.
const WAVES: f64 = 2.5;

/// A dispatch, or a part of one.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub dispatch: u32,
    pub fraction: f64,
}

/// The workgroups `first`, `first + stride` and so on. They are spread over the dispatch, so that the time of one part
/// foretells the next even where the work is uneven.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub first: u32,
    pub stride: u32,
    pub workgroups: u32,
}

struct Load {
    shader: usize,
    cost: f64,
    workgroups: u32,
}

#[derive(Clone, Copy)]
struct Speed {
    /// The least cost of a workgroup in any of the shader's dispatches.
    least_cost: f64,
    seconds_per_cost: f64,
    /// The seconds of one workgroup alone.
    latency: f64,
    /// Whether every timing so far has shown the estimate to be far too high.
    rough: bool,
}

pub(super) struct Timing {
    loads: Vec<Load>,
    speeds: Vec<Speed>,
}

impl Timing {
    pub fn new(dispatches: &[Dispatch]) -> Timing {
        let load = |dispatch: &Dispatch| Load {
            shader: dispatch.shader as usize,
            cost: dispatch.work.cost.max(1) as f64,
            workgroups: dispatch.arguments[ARGUMENT_END] - dispatch.arguments[ARGUMENT_FIRST],
        };
        Timing::of(dispatches.iter().map(load).collect())
    }

    fn of(loads: Vec<Load>) -> Timing {
        let mut least_costs = vec![f64::INFINITY; loads.iter().map(|load| load.shader + 1).max().unwrap_or(0)];
        for load in &loads {
            least_costs[load.shader] = least_costs[load.shader].min(load.cost / f64::from(load.workgroups));
        }
        // A little over the budget, so that rounding cannot let two workgroups in.
        let unknown =
            |least_cost| Speed { least_cost, seconds_per_cost: 1.01 * BUDGET / least_cost, latency: 0.0, rough: true };
        Timing { loads, speeds: least_costs.into_iter().map(unknown).collect() }
    }

    pub fn seconds(&self, share: Share) -> f64 {
        let load = &self.loads[share.dispatch as usize];
        share.fraction * load.cost * self.speeds[load.shader].seconds_per_cost
    }

    /// Whether a share's estimate is still mostly the first guess, and too long for `count` such to share a submission.
    pub fn may_overrate(&self, share: Share, count: usize) -> bool {
        self.speeds[self.loads[share.dispatch as usize].shader].rough && self.seconds(share) * count as f64 > BUDGET
    }

    pub fn share(&self, dispatch: u32, part: Part) -> Share {
        let all = self.loads[dispatch as usize].workgroups;
        Share { dispatch, fraction: f64::from(part.workgroups) / f64::from(all) }
    }

    /// The number of parts that a dispatch needs, which is a power of two.
    pub fn parts(&self, dispatch: u32) -> u32 {
        let load = &self.loads[dispatch as usize];
        let allowed = BUDGET.max(WAVES * self.speeds[load.shader].latency);
        let parts = (self.seconds(Share { dispatch, fraction: 1.0 }) / allowed).ceil() as u32;
        parts.clamp(1, load.workgroups).next_power_of_two()
    }

    /// The next part of a dispatch, if any is left. `done` starts at 0, and counts workgroups in the order of their
    /// reversed bits, in which every aligned run is evenly spaced.
    pub fn next_part(&self, dispatch: u32, done: &mut u32) -> Option<Part> {
        let all = self.loads[dispatch as usize].workgroups;
        let whole = all.next_power_of_two();
        while *done < whole {
            let size = (whole / self.parts(dispatch)).min(1 << done.trailing_zeros().min(31));
            let stride = whole / size;
            let first = (*done / size).reverse_bits().checked_shr(32 - stride.ilog2()).unwrap_or(0);
            *done += size;
            if first < all {
                return Some(Part { first, stride, workgroups: (all - first).div_ceil(stride) });
            }
        }
        None
    }

    /// Whether one workgroup of a dispatch would overrun the budget, where another dispatch of its shader does less.
    pub fn should_avoid(&self, dispatch: u32) -> bool {
        let load = &self.loads[dispatch as usize];
        let (cost, speed) = (load.cost / f64::from(load.workgroups), self.speeds[load.shader]);
        cost > speed.least_cost && cost * speed.seconds_per_cost > BUDGET
    }

    /// Hears that `shares` together took `seconds`, or unless `exact`, no more than that.
    pub fn learn(&mut self, shares: &[Share], seconds: f64, exact: bool) {
        let expected: f64 = shares.iter().map(|share| self.seconds(*share)).sum();
        let factor = (seconds / expected).clamp(1.0 / MOST_FALL, if exact { f64::INFINITY } else { 1.0 });
        for shader in BTreeSet::from_iter(shares.iter().map(|share| self.loads[share.dispatch as usize].shader)) {
            let speed = &mut self.speeds[shader];
            speed.seconds_per_cost = (speed.seconds_per_cost * factor).max(1e-15 / speed.least_cost);
            speed.latency = speed.latency.min(seconds);
            speed.rough &= factor <= 0.5;
        }
        if let ([only], true) = (shares, exact) {
            let load = &self.loads[only.dispatch as usize];
            if only.fraction * f64::from(load.workgroups) < 1.5 {
                self.speeds[load.shader].latency = seconds;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays a dispatch on an imagined device that runs `width` workgroups at once, and gives each part's seconds.
    fn play(timing: &mut Timing, width: f64, seconds_of: impl Fn(u32) -> f64) -> Vec<f64> {
        let (mut done, mut times, mut seen) = (0, Vec::new(), Vec::new());
        while let Some(part) = timing.next_part(0, &mut done) {
            let groups: Vec<u32> = (0..part.workgroups).map(|index| part.first + index * part.stride).collect();
            let each = || groups.iter().map(|group| seconds_of(*group));
            let seconds = 1e-4 + each().fold(each().sum::<f64>() / width, f64::max);
            timing.learn(&[timing.share(0, part)], seconds, true);
            times.push(seconds);
            seen.extend(groups);
        }
        seen.sort_unstable();
        assert_eq!(seen, Vec::from_iter(0..timing.loads[0].workgroups));
        times
    }

    fn one_dispatch(workgroups: u32) -> Timing {
        Timing::of(vec![Load { shader: 0, cost: 1e6, workgroups }])
    }

    #[test]
    fn a_long_dispatch_is_cut_into_short_parts_from_its_first_run_however_uneven() {
        let mut timing = one_dispatch(40_000);
        for _ in 0..2 {
            let times = play(&mut timing, 16.0, |group| if (30_000..36_000).contains(&group) { 0.01 } else { 1e-6 });
            assert!(times.iter().sum::<f64>() > 3.7 && times.len() < 200, "{times:?}");
            assert!(times.iter().all(|seconds| *seconds < 2.0 * BUDGET), "{times:?}");
        }
    }

    #[test]
    fn a_short_dispatch_is_whole_once_it_has_been_timed() {
        for workgroups in [1, 3, 1000, 70_001] {
            let mut timing = one_dispatch(workgroups);
            assert!(play(&mut timing, 100.0, |_| 1e-5).len() <= 18);
            assert_eq!(play(&mut timing, 100.0, |_| 1e-5).len(), 1);
        }
    }

    #[test]
    fn a_few_timings_let_quick_dispatches_share_a_submission_and_end_the_timing_of_slow_ones() {
        let whole = Share { dispatch: 0, fraction: 1.0 };
        for (seconds, at_most) in [(1e-5, BUDGET / 96.0), (0.01, 0.02)] {
            let (mut timing, mut timings) = (one_dispatch(14), 0);
            while timing.may_overrate(whole, 96) {
                timing.learn(&[whole], seconds, true);
                timings += 1;
            }
            assert!(timings <= 4 && timing.seconds(whole) <= at_most, "{timings} for {seconds}");
        }
    }

    #[test]
    fn slow_workgroups_still_fill_a_wide_device() {
        let mut timing = one_dispatch(8192);
        play(&mut timing, 1000.0, |_| 0.2);
        let seconds: f64 = play(&mut timing, 1000.0, |_| 0.2).iter().sum();
        assert!(seconds < 1.05 * 8192.0 * 0.2 / 1000.0, "{seconds}");
    }

    #[test]
    fn one_workgroup_takes_many_steps_at_once_only_when_they_are_known_to_be_quick() {
        let mut timing = Timing::of([1.0, 4.0, 256.0].map(|cost| Load { shader: 0, cost, workgroups: 1 }).into());
        let avoided = |timing: &Timing| [0, 1, 2].map(|dispatch| timing.should_avoid(dispatch));
        assert_eq!(avoided(&timing), [false, true, true]);
        timing.learn(&[Share { dispatch: 0, fraction: 1.0 }], 0.01, true);
        assert_eq!(avoided(&timing), [false, false, true]);
        timing.learn(&[Share { dispatch: 1, fraction: 1.0 }], 30.0, false);
        assert_eq!(avoided(&timing), [false, false, true]);
    }
}
