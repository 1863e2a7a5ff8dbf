//! What the layers of one chart must agree on: the units of its axes, its bounds, and which way is up.

use lusine_syntax::tree::{self, Expression, ExpressionKind};
use lusine_syntax::{Hint, Span};

use super::places::Followed;
use super::widgets::Written;
use crate::check::types::{Length, Quantity, Ty};
use crate::check::{Checked, Checker, error};
use crate::program::{Setting, View};

/// The axes that one layer is drawn along.
#[derive(Clone, Copy)]
pub(super) struct Axes {
    /// Across and up, each with the code that gives it. A third axis is like the second.
    pub units: [(Quantity, Span); 2],
    /// Whether it needs three dimensions, and whether it is a slice through them.
    pub solid: bool,
    pub sliced: bool,
}

impl Axes {
    pub fn of_points(points: &Followed) -> Self {
        let solid = matches!(points.ty, Ty::Vector(_, Length::Known(3)));
        Self { units: [points.axis(); 2], solid, sliced: false }
    }
}

/// What the widgets of a chart have said so far.
#[derive(Default)]
pub(super) struct Chart {
    layers: Vec<(&'static str, Axes)>,
    /// Where each of these was given, and the number of axes in the bounds.
    up: Option<Span>,
    log: Option<Span>,
    bounds: Option<(Span, usize)>,
    logarithmic: [bool; 2],
}

impl<'a> Checker<'a> {
    /// Adds a layer to its chart, and reads what it says of the whole.
    pub(super) fn chart_view(&mut self, written: &Written<'a>, axes: &Axes, chart: &mut Chart) -> Checked<View> {
        // Fields, points and lines may be drawn together whatever their units.
        let is_free = |kind| matches!(kind, "field" | "points" | "lines");
        let bound = chart.layers.iter().find(|(kind, _)| !is_free(kind) || !is_free(written.kind));
        if let Some((own, first)) =
            bound.and_then(|(_, first)| axes.units.into_iter().zip(first.units).find(|(own, first)| own.0 != first.0))
        {
            let mut problem = self.unit_mismatch(own, first);
            problem.hints = vec!["the widgets of a chart share their axes: give this one a chart of its own".into()];
            return self.refuse(problem);
        }
        chart.layers.push((written.kind, *axes));
        let mut view = View { up: self.axis_name(written, "up")?, ..View::default() };
        if let Some(up) = written.get("up") {
            self.require_first("up", chart.up.replace(up.span), up.span)?;
        }
        if let Some(log) = written.get("log") {
            view.log = match self.choice(log, &["x", "y", "xy"])? {
                0 => [true, false],
                1 => [false, true],
                _ => [true, true],
            };
            let earlier = chart.log.replace(log.span).filter(|_| chart.logarithmic != view.log);
            chart.logarithmic = view.log;
            self.require_first("log", earlier, log.span)?;
        }
        if let Some(bounds) = written.get("bounds") {
            let count;
            (view.bounds, count) = self.bounds(bounds, axes)?;
            self.require_first("bounds", chart.bounds.replace((bounds.span, count)).map(|first| first.0), bounds.span)?;
        }
        Ok(view)
    }

    fn require_first(&mut self, name: &str, earlier: Option<Span>, span: Span) -> Checked<()> {
        let Some(earlier) = earlier else { return Ok(()) };
        let problem = error(span, format!("this chart already has its `{name}`")).label(earlier, "given here");
        self.refuse(problem.hint("give it on one widget of the chart"))
    }

    /// The position of `"x"`, `"y"` or `"z"`, if the field is given.
    pub(super) fn axis_name(&mut self, written: &Written<'a>, name: &str) -> Checked<Option<u32>> {
        written.get(name).map(|value| self.choice(value, &["x", "y", "z"])).transpose()
    }

    fn choice(&mut self, value: &'a Expression, choices: &[&str; 3]) -> Checked<u32> {
        let [first, second, third] = choices;
        let problem = error(value.span, format!("expected {first:?}, {second:?} or {third:?}"));
        if choices.contains(&self.program.sources.text(value.span)) {
            return self
                .refuse(problem.hint(Hint::from("write it in quotes").fix_if(self.wrapped("\"", value.span, "\""))));
        }
        let node = self.argument_value(value)?;
        let word = if self[node].ty == Ty::Text { self.evaluate(node)?[0] } else { 0 };
        let found = choices.iter().position(|choice| *choice == self.program.texts[word as usize]);
        found.map(|position| position as u32).ok_or_else(|| self.report(problem))
    }

    /// The parts of the two corners, and the number of axes.
    fn bounds(&mut self, value: &'a Expression, axes: &Axes) -> Checked<(Vec<Setting>, usize)> {
        let malformed = |span| {
            error(span, "bounds are two corners, the low and the high, of 2 or 3 coordinates each")
                .hint("write `bounds = { { 0, 0 }, { 2 m, 1 m } }`")
        };
        let Some([low, high]) = listed(value) else { return self.refuse(malformed(value.span)) };
        let (mut parts, mut counts) = (Vec::new(), Vec::new());
        for corner in [&low.value, &high.value] {
            let nodes = match listed(corner) {
                Some(items) => self.each(items.iter().enumerate(), |checker, (axis, item)| {
                    let (unit, origin) = axes.units[axis.min(1)];
                    checker.value_as(&item.value, Ty::Float(unit).of_any_precision(), origin)
                })?,
                None => {
                    let node = self.value(corner)?;
                    let Ty::Vector(_, length) = self[node].ty else { return self.refuse(malformed(corner.span)) };
                    for (unit, origin) in axes.units {
                        self.require_type(self[node].ty, corner.span, Ty::Vector(Some(unit), length), origin)?;
                    }
                    vec![node]
                }
            };
            let types: Vec<_> = nodes.iter().map(|&node| self.lower_settled(self[node].ty)).collect();
            counts.push(
                types.into_iter().map(|ty| self.program.element_of(ty).map_or(1, |(_, length)| length as usize)).sum(),
            );
            parts.extend(self.each(nodes, |checker, node| checker.setting_of(node, &[]))?);
        }
        let ([2, 2] | [3, 3]) = counts[..] else { return self.refuse(malformed(value.span)) };
        let known = parts.iter().map(|part| match part {
            Setting::Constant { words, .. } => Some(words.iter().map(|&word| f32::from_bits(word)).collect()),
            Setting::Place(_) => None,
        });
        if let Some(ends) = known.collect::<Option<Vec<Vec<f32>>>>().map(|ends| ends.concat())
            && !ends.iter().zip(&ends[counts[0]..]).all(|(low, high)| low < high && (high - low).is_finite())
        {
            return self
                .refuse(error(value.span, "the first corner must be below the second on every axis, and both finite"));
        }
        Ok((parts, counts[0]))
    }

    /// The rules that depend on all the layers of a chart.
    pub(super) fn check_chart(&mut self, chart: &Chart) -> Checked<()> {
        let find = |test: &dyn Fn(&str, &Axes) -> bool| {
            chart.layers.iter().find(|(kind, axes)| test(kind, axes)).map(|(_, axes)| axes.units[1].1)
        };
        let solid = find(&|_, axes| axes.solid).or(chart.up.filter(|_| find(&|_, axes| axes.sliced).is_some()));
        let problem = match (solid, chart.up, chart.bounds) {
            (Some(solid), ..) if let Some(plot) = find(&|kind, _| kind == "plot") => {
                error(plot, "a plot is flat, but its chart has 3 dimensions").label(solid, "this has 3")
            }
            (None, Some(up), _) => error(up, "`up` is for a chart of 3 dimensions, and this one is flat"),
            (_, _, Some((bounds, given))) if (given == 3) != solid.is_some() => {
                error(bounds, format!("these corners have {given} coordinates, but the chart has {} axes", 5 - given))
            }
            _ => match (chart.log, find(&|kind, _| !matches!(kind, "plot" | "points" | "lines"))) {
                (Some(log), Some(other)) => error(log, "only plots, points and lines are drawn on logarithmic axes")
                    .label(other, "this is in the same chart"),
                _ => return Ok(()),
            },
        };
        self.refuse(problem)
    }
}

/// The items of braces that name none of them.
fn listed(value: &Expression) -> Option<&[tree::Argument]> {
    match &value.kind {
        ExpressionKind::Braces { ty: None, items } if items.iter().all(|item| item.name.is_none()) => Some(items),
        _ => None,
    }
}
