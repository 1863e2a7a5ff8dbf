//! Assignments, and the parts of values that they and expressions name.

use lusine_syntax::Span;

use super::scalars::scalars;
use super::{Lowerer, int};
use crate::fault::Cause;
use crate::flow::{Binary, ColumnId, Kind, SlotId, Value};
use crate::program::{self, Access, ExpressionId, Place, PlaceRoot};

/// Where a part may start among a value's words, each with the condition that it does.
type Offsets = Vec<(Value, usize)>;

/// The words of a place's root.
#[derive(Clone)]
enum Root {
    Variables(usize),
    Slots(SlotId),
    Row(Vec<ColumnId>, Value),
}

/// The words of a place.
#[derive(Clone)]
pub(super) struct Located {
    root: Root,
    offsets: Offsets,
    width: u32,
}

impl Located {
    /// The variables that an assignment to it may change.
    pub fn variables(&self) -> impl Iterator<Item = usize> {
        let first = if let Root::Variables(first) = self.root { Some(first) } else { None };
        let starts = self.offsets.iter().filter_map(move |(_, offset)| Some(first? + offset));
        starts.flat_map(|start| start..start + self.width as usize)
    }
}

impl Lowerer<'_> {
    pub(super) fn assign(&mut self, place: &Place, operator: Option<program::Binary>, value: ExpressionId, span: Span) {
        if let (PlaceRoot::Field { relation, column }, true) = (place.root, self.build.in_rows()) {
            return self.send((relation, column, place), operator, value, span);
        }
        let Located { root, offsets, width } = self.locate(place, span);
        let mut values = self.expression(value);
        if let Some(operator) = operator {
            let before = self.pick(&offsets, width, |this, word| this.get(&root, word));
            values = self.operate(operator, (&before, place.ty), (&values, self.program.expressions[value].ty), span);
        }
        if matches!(place.root, PlaceRoot::Own { .. }) || !matches!(root, Root::Variables(_)) {
            self.trap(&values, span);
        }
        for (chosen, offset) in offsets {
            for (word, value) in (offset..).zip(&values) {
                let before = if chosen == Value::TRUE { *value } else { self.get(&root, word) };
                let after = self.select(chosen, *value, before);
                self.put(&root, word, after);
            }
        }
    }

    /// The `width` words of `value` that `access` leads to.
    pub(super) fn part(&mut self, value: &[Value], access: Access, width: u32, span: Span) -> Vec<Value> {
        let offsets = self.offsets(vec![(Value::TRUE, 0)], &[access], span);
        self.pick(&offsets, width, |_, word| value[word])
    }

    /// With `--trap-nan`, faults unless the floats and doubles among `stored` are finite.
    pub(super) fn trap(&mut self, stored: &[Value], span: Span) {
        let is_trapped = |kind| self.settings.trap_nan && matches!(kind, Kind::Float | Kind::Double);
        for number in scalars(stored).into_iter().filter(|scalar| is_trapped(scalar.kind())).collect::<Vec<_>>() {
            let finite = self.is_finite(number);
            self.check(finite, Cause::NotFinite, span);
        }
    }

    /// What one of this procedure's `inout` places holds.
    pub(super) fn inout(&mut self, position: u32) -> Vec<Value> {
        let Located { root, offsets, width } = self.activation().places[position as usize].clone();
        self.pick(&offsets, width, |this, word| this.get(&root, word))
    }

    pub(super) fn locate(&mut self, place: &Place, span: Span) -> Located {
        let mut offsets = vec![(Value::TRUE, 0)];
        let root = match place.root {
            PlaceRoot::Inout(position) => {
                let given = self.activation().places[position as usize].clone();
                offsets = given.offsets;
                given.root
            }
            PlaceRoot::Local(local) => Root::Variables(self.variables_of(local).start),
            PlaceRoot::Global(global) => Root::Slots(self.build.flow.globals[global]),
            PlaceRoot::Own { column } => Root::Variables(self.own_column(column).start),
            PlaceRoot::Field { relation, column } => {
                let row = self.scalar(relation);
                self.check_present(row, Cause::WriteThroughNone, span);
                Root::Row(self.columns_of(column), row)
            }
        };
        Located { root, offsets: self.offsets(offsets, &place.path, span), width: self.program.width(place.ty) }
    }

    fn get(&mut self, root: &Root, word: usize) -> Value {
        match root {
            Root::Variables(first) => self.variables.get(first + word),
            Root::Slots(first) => self.read(SlotId(first.0 + word as u32)),
            Root::Row(columns, row) => self.load(columns[word], *row),
        }
    }

    fn put(&mut self, root: &Root, word: usize, value: Value) {
        match root {
            Root::Variables(first) => self.variables.set(first + word, value),
            Root::Slots(first) => self.write(SlotId(first.0 + word as u32), value),
            Root::Row(columns, row) => self.store(columns[word], *row, value),
        }
    }

    pub(super) fn offsets(&mut self, mut offsets: Offsets, path: &[Access], span: Span) -> Offsets {
        for access in path {
            let steps = self.steps(*access, span);
            let pairs: Vec<_> =
                offsets.iter().flat_map(|outer| steps.iter().map(move |inner| (*outer, *inner))).collect();
            offsets = pairs.into_iter().map(|(a, b)| (self.binary(Binary::And, a.0, b.0), a.1 + b.1)).collect();
        }
        offsets
    }

    fn steps(&mut self, access: Access, span: Span) -> Offsets {
        match access {
            Access::Member { offset } => vec![(Value::TRUE, offset as usize)],
            Access::Element { index, count, stride } => {
                let index = self.scalar(index);
                self.prefer_constant(index);
                let inside = self.binary(Binary::Below, index, int(count));
                self.check(inside, Cause::IndexOutOfRange, span);
                match index.constant() {
                    Some(known) => vec![(Value::TRUE, (known.min(count - 1) * stride) as usize)],
                    None => (0..count).map(|each| (self.equal(index, int(each)), (each * stride) as usize)).collect(),
                }
            }
        }
    }

    fn pick(&mut self, offsets: &Offsets, width: u32, get: impl Fn(&mut Self, usize) -> Value) -> Vec<Value> {
        let word = |word: usize| {
            let first = get(self, offsets[0].1 + word);
            offsets[1..].iter().fold(first, |picked, (chosen, offset)| {
                let value = get(self, offset + word);
                self.select(*chosen, value, picked)
            })
        };
        (0..width as usize).map(word).collect()
    }
}
