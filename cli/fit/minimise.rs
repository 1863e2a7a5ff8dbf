//! L-BFGS-B, on unknowns of any size.
//!
//! The method starts as if all unknowns were alike, so it is given each in a scale of its own, and the loss in one that
//! makes its gradient 1 long. A *descent* goes on until it gains no more. Scales taken far from the answer may be what
//! stopped it, so the fit has converged only when a fresh descent gains nothing either.

use std::cell::RefCell;
use std::collections::VecDeque;

use basin::{
    BoxBounds, ConstraintDescription, ConstraintSet, ConstraintSolveError, Constraints, CostFunction, Executor,
    FirstOrderState, Gradient, Lbfgsb, StepOutcome,
};
use lusine_compiler::program::Precision;

use super::unknowns::Unknown;
use crate::failure::{Failure, Outcome, Status};

/// The first trial changes the unknowns by about this share of their sizes.
const FIRST_CHANGE: f64 = 0.1;
/// A descent ends once so many rounds together have changed next to nothing.
const PATIENCE: usize = 5;
/// The pairs of steps and changes of gradient that stand for the curvature.
const MEMORY: usize = 20;

#[derive(Clone)]
pub struct Point {
    pub values: Vec<f64>,
    pub loss: f64,
    pub slopes: Vec<f64>,
}

pub enum Ending {
    Converged,
    OutOfRounds,
    Interrupted,
    /// Why there is no loss at the next values.
    Blocked(String),
}

pub trait Objective {
    /// At the first values it is a failure to find no loss.
    fn evaluate(&mut self, values: Vec<f64>, is_first: bool) -> Outcome<Result<Point, Ending>>;
    fn show(&mut self, rounds: u32, loss: f64);
}

/// The best point that was met, why the search ended, and the rounds that it took.
pub fn minimise(
    objective: &mut dyn Objective,
    unknowns: &[Unknown],
    first: Vec<f64>,
    most_rounds: u32,
) -> Outcome<(Point, Ending, u32)> {
    let best = objective.evaluate(first, true)?.map_err(|_| Failure::Reported(Status::Failed))?;
    let is_double = unknowns.iter().all(|unknown| unknown.precision == Precision::Double);
    let tolerance = if is_double { 1e-12 } else { 1e-6 };
    let search = RefCell::new(Search { objective, best, rounds: 0, obstacle: None, tolerance });
    loop {
        let before = search.borrow().best.clone();
        let ending = Descent::new(&search, unknowns).run(most_rounds)?;
        let Search { best, rounds, obstacle, .. } = &mut *search.borrow_mut();
        let is_stuck = has_settled(&before, best, unknowns, tolerance);
        match ending.or_else(|| is_stuck.then(|| obstacle.take().map_or(Ending::Converged, Ending::Blocked))) {
            Some(ending) => return Ok((best.clone(), ending, *rounds)),
            None => *obstacle = None,
        }
    }
}

/// Whether the loss, or else every unknown, is all but the same at two points.
fn has_settled(before: &Point, after: &Point, unknowns: &[Unknown], tolerance: f64) -> bool {
    let is_still = |unknown: &Unknown| {
        let [old, new] = [before, after].map(|point| &point.values[unknown.elements.clone()]);
        length(old.iter().zip(new).map(|(old, new)| new - old)) <= tolerance * length(new.iter().copied())
    };
    before.loss - after.loss <= tolerance * after.loss.abs() || unknowns.iter().all(is_still)
}

fn length(elements: impl Iterator<Item = f64>) -> f64 {
    elements.fold(0.0, f64::hypot)
}

struct Search<'o> {
    objective: &'o mut dyn Objective,
    best: Point,
    rounds: u32,
    /// Why values right beside the best have no loss, if some were tried.
    obstacle: Option<String>,
    tolerance: f64,
}

/// The problem as the method sees it: each number is a change from `origin`, in its scale.
struct Descent<'s, 'o> {
    search: &'s RefCell<Search<'o>>,
    unknowns: &'s [Unknown],
    origin: Point,
    scales: Vec<f64>,
    loss_scale: f64,
    bounds: [Vec<f64>; 2],
}

/// What breaks off a descent.
enum Stop {
    Ended(Ending),
    Failed(Failure),
}

impl<'s, 'o> Descent<'s, 'o> {
    fn new(search: &'s RefCell<Search<'o>>, unknowns: &'s [Unknown]) -> Self {
        let origin = search.borrow().best.clone();
        let each = |value: &dyn Fn(&Unknown) -> f64| {
            Vec::from_iter(
                unknowns.iter().flat_map(|unknown| std::iter::repeat_n(value(unknown), unknown.elements.len())),
            )
        };
        let scales = each(&|unknown| FIRST_CHANGE * size(unknown, &origin));
        let bounds = [0, 1].map(|side| {
            let own = each(&|unknown| unknown.bounds[side]).into_iter().zip(&origin.values).zip(&scales);
            own.map(|((bound, value), scale)| (bound - value) / scale).collect()
        });
        let loss_scale = length(origin.slopes.iter().zip(&scales).map(|(slope, scale)| slope * scale));
        Self { search, unknowns, origin, scales, loss_scale, bounds }
    }

    /// Gives no ending if it only gains no more.
    fn run(self, most_rounds: u32) -> Outcome<Option<Ending>> {
        match self.descend(most_rounds) {
            Ok(()) => Ok(None),
            Err(ConstraintSolveError::Evaluation(Stop::Ended(ending))) => Ok(Some(ending)),
            Err(ConstraintSolveError::Evaluation(Stop::Failed(failure))) => Err(failure),
            Err(_) => Ok(Some(Ending::Blocked("the unknowns are not finite".to_owned()))),
        }
    }

    fn descend(self, most_rounds: u32) -> Result<(), ConstraintSolveError<Stop>> {
        if self.loss_scale == 0.0 {
            return Ok(());
        }
        let (search, unknowns, mut recent) = (self.search, self.unknowns, VecDeque::from([self.origin.clone()]));
        let method = Lbfgsb::new().with_m_capacity(MEMORY).with_absolute_projected_gradient_tolerance(0.0);
        let start = FirstOrderState::new(vec![0.0; self.scales.len()]);
        let mut stepper = Executor::new(self, method, start).max_iter(u64::MAX).into_stepper()?;
        loop {
            if search.borrow().rounds == most_rounds {
                return Err(Stop::Ended(Ending::OutOfRounds).into());
            }
            let outcome = stepper.step()?;
            let Search { objective, best, rounds, tolerance, .. } = &mut *search.borrow_mut();
            *rounds += u32::from(recent.back().is_some_and(|last| best.loss < last.loss));
            objective.show(*rounds, best.loss);
            recent.push_back(best.clone());
            let earlier = if recent.len() > PATIENCE { recent.pop_front() } else { None };
            if outcome != StepOutcome::Continue
                || earlier.is_some_and(|it| has_settled(&it, best, unknowns, *tolerance))
            {
                return Ok(());
            }
        }
    }

    fn point_at(&self, changes: &[f64]) -> Result<Point, Stop> {
        let mut values = Vec::from_iter(
            changes
                .iter()
                .zip(&self.scales)
                .zip(&self.origin.values)
                .map(|((change, scale), from)| from + change * scale),
        );
        for Unknown { elements, bounds: [low, high], .. } in self.unknowns {
            values[elements.clone()].iter_mut().for_each(|value| *value = value.clamp(*low, *high));
        }
        let search = &mut *self.search.borrow_mut();
        if values == search.best.values {
            return Ok(search.best.clone());
        }
        match search.objective.evaluate(values.clone(), false).map_err(Stop::Failed)? {
            Ok(point) => {
                if point.loss < search.best.loss {
                    search.best = point.clone();
                }
                Ok(point)
            }
            Err(Ending::Blocked(why)) => {
                let point = beyond(&search.best, values);
                let is_near =
                    has_settled(&Point { loss: f64::INFINITY, ..point.clone() }, &search.best, self.unknowns, 1e-3);
                search.obstacle = is_near.then_some(why).or(search.obstacle.take());
                Ok(point)
            }
            Err(ending) => Err(Stop::Ended(ending)),
        }
    }
}

/// A size for each element of an unknown, at which a change of length 1 in all of them is as large as they are.
fn size(unknown: &Unknown, Point { values, loss, slopes }: &Point) -> f64 {
    let [own, slope] = [values, slopes].map(|all| length(all[unknown.elements.clone()].iter().copied()));
    let width = (unknown.bounds[1] - unknown.bounds[0]) * (unknown.elements.len() as f64).sqrt();
    // What is 0 has no size of its own, so it takes that of its bounds, or else the change that would undo the loss.
    let own = if own > 0.0 { own.min(width) } else { width };
    [own, loss.abs() / slope].into_iter().find(|size| size.is_normal()).unwrap_or(1.0)
}

/// Stands for values that have no loss. It lies on a parabola that is least a quarter of the way there, to which the line
/// search therefore falls back.
fn beyond(best: &Point, values: Vec<f64>) -> Point {
    let fall: f64 =
        values.iter().zip(&best.values).zip(&best.slopes).map(|((to, from), slope)| (to - from) * slope).sum();
    Point { values, loss: best.loss + fall.abs(), slopes: best.slopes.iter().map(|slope| -3.0 * slope).collect() }
}

impl Constraints for Descent<'_, '_> {
    type Set = ConstraintSet<BoxBounds<Vec<f64>>>;

    fn constraints(&self) -> <Self::Set as ConstraintDescription>::Borrowed<'_> {
        ConstraintSet::new().with_bounds(BoxBounds::new(Some(&self.bounds[0]), Some(&self.bounds[1])))
    }
}

impl CostFunction for Descent<'_, '_> {
    type Param = Vec<f64>;
    type Output = f64;
    type Error = Stop;

    fn cost(&self, changes: &Vec<f64>) -> Result<f64, Stop> {
        Ok(self.cost_and_gradient(changes)?.0)
    }
}

impl Gradient for Descent<'_, '_> {
    type Gradient = Vec<f64>;

    fn gradient(&self, changes: &Vec<f64>) -> Result<Vec<f64>, Stop> {
        Ok(self.cost_and_gradient(changes)?.1)
    }

    fn cost_and_gradient(&self, changes: &Vec<f64>) -> Result<(f64, Vec<f64>), Stop> {
        let Point { loss, slopes, .. } = self.point_at(changes)?;
        let slopes = slopes.iter().zip(&self.scales).map(|(slope, scale)| slope * scale / self.loss_scale);
        Ok((loss / self.loss_scale, slopes.collect()))
    }
}
