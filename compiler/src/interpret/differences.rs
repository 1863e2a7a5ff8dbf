//! Holds derivatives to finite differences, in a program of doubles that was checked for that.

use std::collections::BTreeMap;

use lusine_syntax::Span;

use super::statement::Holder;
use super::{Machine, Outcome, walk};
use crate::program::{ExpressionId, ExpressionKind, NONE, Precision, Type};

/// The shares of its size by which a place is moved. Estimates that disagree show a kink, or rounding.
const STEPS: [f64; 4] = [1e-5, -1e-5, 4e-5, -4e-5];
/// As shares of the largest element: how far estimates may disagree, and how much further a derivative may be from them.
const MOST_SPREAD: f64 = 1e-2;
const TOLERANCE: f64 = 1e-5;

/// What has been found of one expression that takes a derivative.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// How often it has been compared where it is smooth.
    pub compared: u32,
    /// The first element that differed, and its estimate.
    pub mismatch: Option<[f64; 2]>,
    reached: u64,
    /// The evaluation that is next compared. The gaps grow, so that a long run is sampled all through.
    next: u64,
}

#[derive(Default)]
pub(super) struct Differences {
    pub comparisons: BTreeMap<Span, Comparison>,
    step: f64,
}

impl Machine<'_> {
    /// Pushes `found`, and now and then holds it to the same value as it was `written`.
    pub(super) fn compare(&mut self, found: ExpressionId, written: ExpressionId) -> Outcome<()> {
        let (start, span) = (self.stack.len(), walk::extent(self.program, written));
        self.push(found)?;
        let comparison = self.memory.differences.comparisons.entry(span).or_default();
        comparison.reached += 1;
        if comparison.reached <= comparison.next {
            return Ok(());
        }
        comparison.next += comparison.next / 3 + 1;
        let (ty, end) = (self.program.expressions[written].ty, self.stack.len());
        let (exact, mut estimates) = (self.doubles(ty, start), Vec::new());
        for step in STEPS {
            self.memory.differences.step = step;
            self.memory.forget();
            self.push(written)?;
            estimates.push(self.doubles(ty, end));
            self.stack.truncate(end);
        }
        self.memory.differences.comparisons.entry(span).or_default().judge(&exact, &estimates);
        Ok(())
    }

    fn doubles(&self, ty: Type, start: usize) -> Vec<f64> {
        let leaves = self.program.leaves(ty).into_iter().filter(|leaf| leaf.ty.precision() == Some(Precision::Double));
        leaves.map(|leaf| Precision::Double.value(leaf.of(&self.stack[start..]))).collect()
    }

    /// Pushes how `of` changes when each double of the place `by` is moved to one side, or `nan` if it cannot be.
    pub(super) fn difference(&mut self, of: ExpressionId, by: ExpressionId) -> Outcome<()> {
        let (ty, start) = (self.program.expressions[by].ty, self.stack.len());
        self.push(by)?;
        let size = self.doubles(ty, start).into_iter().fold(0.0, f64::hypot);
        let step = self.memory.differences.step * if size > 0.0 { size } else { 1.0 };
        let (place, before) = (self.holder_of(by, of)?, self.number(of)?);
        for leaf in self.program.leaves(ty).into_iter().filter(|leaf| leaf.ty.precision() == Some(Precision::Double)) {
            let (at, mut slope) = (start + leaf.offset as usize, f64::NAN);
            if let Some((holder, first)) = place {
                let (old, first) = (Precision::Double.value(&self.stack[at..]), first + leaf.offset as usize);
                self.put(holder, first, old + step);
                slope = (self.number(of)? - before) / (old + step - old);
                self.put(holder, first, old);
            }
            self.stack.splice(at..at + 2, Precision::Double.words(slope));
        }
        Ok(())
    }

    fn number(&mut self, id: ExpressionId) -> Outcome<f64> {
        let start = self.stack.len();
        self.check_work(self.program.expressions[id].span)?;
        self.push(id)?;
        let value = self.doubles(self.program.expressions[id].ty, start).pop();
        self.stack.truncate(start);
        Ok(value.unwrap_or(f64::NAN))
    }

    fn put(&mut self, holder: Holder, first: usize, value: f64) {
        let start = self.stack.len();
        self.stack.extend(Precision::Double.words(value));
        self.store(holder, first, start);
    }

    /// What holds a place as `y` reads it, and where among its words the place starts. A whole argument has no holder.
    fn holder_of(&mut self, place: ExpressionId, y: ExpressionId) -> Outcome<Option<(Holder, usize)>> {
        let expression = &self.program.expressions[place];
        Ok(match expression.kind {
            ExpressionKind::Part { of, access } => {
                let (whole, offset) = (crate::deep(|| self.holder_of(of, y))?, self.offset(access, expression.span)?);
                whole.map(|(holder, first)| (holder, first + offset))
            }
            ExpressionKind::Local(local) => Some((Holder::Stack, self.slot(local))),
            ExpressionKind::Global(global) => Some((Holder::Global(global), 0)),
            ExpressionKind::Own { column } if walk::reads_own(self.program, y, column) => {
                Some((Holder::Own(column), 0))
            }
            ExpressionKind::Own { column } => Some((Holder::Row(column, self.running().row), 0)),
            ExpressionKind::Field { of, column } => {
                match self.program.expressions[of].ty {
                    Type::Row(table) => self.cell(table, of)?,
                    _ => self.push(of)?,
                }
                Some(self.pop()).filter(|row| *row != NONE).map(|row| (Holder::Row(column, row), 0))
            }
            _ => None,
        })
    }
}

impl Comparison {
    fn judge(&mut self, exact: &[f64], estimates: &[Vec<f64>]) {
        let all = |element: usize| estimates.iter().map(move |estimate| estimate[element]);
        let central: Vec<f64> = (0..exact.len()).map(|element| all(element).take(2).sum::<f64>() / 2.0).collect();
        let gaps = (0..exact.len()).flat_map(|element| all(element).map(move |it| (element, it)));
        let spread: f64 = gaps.map(|(element, estimate)| (estimate - central[element]).abs()).sum();
        let size = central.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        if spread <= MOST_SPREAD * size && size.is_normal() {
            let is_near = |&(exact, central): &(&f64, f64)| (exact - central).abs() <= spread + TOLERANCE * size;
            let far = exact.iter().zip(central).find(|pair| !is_near(pair));
            self.mismatch = self.mismatch.or(far.map(|(&exact, central)| [exact, central]));
            self.compared += 1;
        }
    }
}
