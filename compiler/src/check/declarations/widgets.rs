//! The list of widgets.

use lusine_syntax::Span;
use lusine_syntax::tree::{self, Expression, ExpressionKind, Name, TypeKind};
use rustc_hash::FxHashMap;

use super::charts::Chart;
use super::places::{Followed, is_plotted};
use crate::check::code::Op;
use crate::check::names::{ItemId, Space};
use crate::check::types::{PLAIN, Quantity, Ty};
use crate::check::{Checked, Checker, error, expressions};
use crate::program::{Setting, ShownRange, Widget, WidgetKind};

/// Each widget with its fields, beside `panel` and `label`.
pub const WIDGETS: &[(&str, &[&str])] = &[
    ("value", &["quantity"]),
    ("series", &["chart", "quantity", "steps", "against"]),
    ("field", &["chart", "quantity", "low", "high", "slice", "slice_axis", "opacity", "pointer", "bounds", "up"]),
    ("points", &["chart", "quantity", "colour", "radius", "low", "high", "opacity", "pointer", "bounds", "up"]),
    ("lines", &["chart", "from", "to", "radius", "colour", "low", "high", "opacity", "pointer", "bounds", "up"]),
    ("surface", &["chart", "quantity", "scale", "colour", "low", "high", "opacity", "pointer", "bounds", "up"]),
    ("mesh", &["chart", "quantity", "corners", "colour", "low", "high", "opacity", "pointer", "bounds", "up"]),
    ("volume", &["chart", "quantity", "level", "colour", "low", "high", "opacity", "pointer", "bounds", "up"]),
    (
        "arrows",
        &[
            "chart",
            "quantity",
            "from",
            "scale",
            "colour",
            "low",
            "high",
            "slice",
            "slice_axis",
            "opacity",
            "pointer",
            "bounds",
            "up",
        ],
    ),
    ("plot", &["chart", "quantity", "against", "log", "low", "high", "opacity", "pointer", "bounds"]),
    ("histogram", &["quantity", "bins", "low", "high"]),
    ("rows", &["quantity"]),
    ("slider", &["quantity", "low", "high"]),
    ("toggle", &["quantity"]),
    ("button", &["quantity"]),
    ("key", &["quantity", "key"]),
    ("pace", &["rate"]),
];

/// The keys that are not named by their one character. `runtime/web/widgets/keys.js` has the same.
const NAMED_KEYS: [&str; 9] = ["left", "right", "up", "down", "space", "enter", "shift", "escape", "backspace"];

/// The most `steps` of a series, and `bins` of a histogram.
const MOST_POINTS: i32 = 1 << 20;

/// A widget as written.
pub(super) struct Written<'a> {
    pub kind: &'static str,
    fields: Vec<(&'a Name, &'a Expression)>,
    pub span: Span,
}

impl<'a> Written<'a> {
    pub fn get(&self, name: &str) -> Option<&'a Expression> {
        self.fields.iter().find(|field| field.0.text == name).map(|field| field.1)
    }
}

/// What the widgets so far have put in each chart.
#[derive(Default)]
struct Charts {
    /// The quantity and the `against` of the first series.
    series: FxHashMap<String, [(Quantity, Span); 2]>,
    drawn: FxHashMap<String, Chart>,
}

impl<'a> Checker<'a> {
    pub(super) fn is_widget(&self, item: ItemId) -> bool {
        self.is_prelude(item, "widget") || WIDGETS.iter().any(|widget| self.is_prelude(item, widget.0))
    }

    pub(super) fn widgets(&mut self, global: &'a tree::Global) -> Checked<()> {
        if let Some(option) = global.options.first() {
            return self.refuse(error(option.value.span, "the list of widgets takes no options"));
        }
        let (mut charts, first_watch) = (Charts::default(), self.declared.watched.len());
        let rows = self.written_rows(global)?;
        let widgets = self.each(rows, |checker, row| {
            checker.frame.uses.clear();
            let written = checker.written_widget(&row.value)?;
            let kind = checker.widget_kind(&written, &mut charts)?;
            let place = written.get("quantity").or(written.get("from"));
            let name = place.map(|place| checker.program.sources.text(place.span).to_owned());
            let label = checker.widget_text(&written, "label")?.or(name).unwrap_or_default();
            Ok(Widget { panel: checker.widget_text(&written, "panel")?.unwrap_or_default(), label, kind })
        })?;
        self.program.widgets.extend(widgets);
        self.each(charts.drawn.values(), Self::check_chart)?;
        self.keep_watches(first_watch)
    }

    fn written_widget(&mut self, row: &'a Expression) -> Checked<Written<'a>> {
        let example = "write one as `lusine.value { quantity = energy }`";
        let not_a_widget = || error(row.span, "expected a widget").hint(example);
        let ExpressionKind::Braces { ty: Some(ty), .. } = &row.kind else { return self.refuse(not_a_widget()) };
        let TypeKind::Named(path) = &ty.kind else { return self.refuse(not_a_widget()) };
        let item = self.item(Space::Type, path)?;
        let (Some(&(kind, own)), Some(fields)) =
            (WIDGETS.iter().find(|widget| self.is_prelude(item, widget.0)), expressions::named_items(row))
        else {
            return self.refuse(not_a_widget());
        };
        self.require_distinct(fields.iter().map(|field| field.0), "given")?;
        let known = [own, &["panel", "label"]].concat();
        if let Some((name, _)) = fields.iter().find(|field| !known.contains(&field.0.text.as_str())) {
            let unknown = error(name.span, format!("`lusine.{kind}` has no field `{}`", name.text));
            return self.refuse(self.suggest(unknown, &name.text, known));
        }
        Ok(Written { kind, fields, span: ty.span })
    }

    fn widget_kind(&mut self, written: &Written<'a>, charts: &mut Charts) -> Checked<WidgetKind> {
        let chart = self.widget_text(written, "chart")?.unwrap_or_default();
        self.declared.shows_floats = !matches!(written.kind, "value" | "series" | "slider");
        Ok(match written.kind {
            "value" => WidgetKind::Value { quantity: self.single(written, "quantity", "any value", |_| true)?.shown },
            "series" => self.series(written, chart, charts)?,
            "field" | "points" | "lines" | "surface" | "mesh" | "volume" | "arrows" | "plot" => {
                let mut alone = Chart::default();
                let shared = if chart.is_empty() { &mut alone } else { charts.drawn.entry(chart.clone()).or_default() };
                let layer = Box::new(self.layer(written, shared)?);
                self.check_chart(&alone)?;
                WidgetKind::Layer { chart, layer }
            }
            "histogram" => {
                let quantity = self.column(written, "quantity", "numbers", is_plotted)?;
                let (bins, range) = (self.widget_count(written, "bins", 64)?, self.range(written, &quantity)?);
                WidgetKind::Histogram { quantity: quantity.shown, bins, range }
            }
            "rows" => {
                let quantity = self.required(written, "quantity")?;
                WidgetKind::Rows { table: self.declared_table(quantity, "`lusine.rows`")? }
            }
            "slider" => {
                let quantity = self.single(written, "quantity", "a float or an integer", Ty::is_scalar)?;
                let (low, high) = (self.required(written, "low")?, self.required(written, "high")?);
                let low = self.setting(low, &quantity)?;
                WidgetKind::Slider { low, high: self.setting(high, &quantity)?, quantity: quantity.shown }
            }
            "toggle" => {
                let fits = |ty| matches!(ty, Ty::Bool | Ty::Enum(_));
                WidgetKind::Toggle { quantity: self.single(written, "quantity", "a bool or an enum", fits)?.shown }
            }
            "button" => {
                WidgetKind::Button { quantity: self.single(written, "quantity", "a bool", |ty| ty == Ty::Bool)?.shown }
            }
            "key" => {
                let quantity = self.single(written, "quantity", "a bool", |ty| ty == Ty::Bool)?.shown;
                WidgetKind::Key { quantity, key: self.key_name(written)? }
            }
            _ => {
                let (value, hertz) = (self.required(written, "rate")?, Ty::Float(self.si("s", -1)));
                let rate = f32::from_bits(self.evaluate_as(value, hertz, value.span)?[0]);
                if rate <= 0.0 || !rate.is_finite() {
                    return self.refuse(error(value.span, "the rate must be positive and finite"));
                }
                WidgetKind::Pace { rate }
            }
        })
    }

    fn series(&mut self, written: &Written<'a>, chart: String, charts: &mut Charts) -> Checked<WidgetKind> {
        let quantity = self.single(written, "quantity", "a number", is_plotted)?;
        let by_step =
            |checker: &mut Self, value| checker.value(value).is_ok_and(|node| matches!(checker[node].op, Op::Step));
        let against = written
            .get("against")
            .filter(|&value| !by_step(self, value))
            .map(|_| self.single(written, "against", "a number", is_plotted))
            .transpose()?;
        let axes = [quantity.axis(), against.as_ref().map_or((PLAIN, written.span), Followed::axis)];
        let first = if chart.is_empty() { axes } else { *charts.series.entry(chart.clone()).or_insert(axes) };
        if let Some((first, own)) = first.into_iter().zip(axes).find(|(first, own)| first.0 != own.0) {
            let mut problem = self.unit_mismatch(own, first);
            problem.hints = vec![
                format!("the series of the chart {chart:?} share their axes: give this one a chart of its own").into(),
            ];
            return self.refuse(problem);
        }
        let (steps, against) = (self.widget_count(written, "steps", 600)?, against.map(|against| against.shown));
        Ok(WidgetKind::Series { chart, quantity: quantity.shown, steps, against })
    }

    pub(super) fn required(&mut self, written: &Written<'a>, name: &str) -> Checked<&'a Expression> {
        let missing = || error(written.span, format!("`lusine.{}` needs `{name}`", written.kind));
        written.get(name).ok_or_else(|| self.report(missing().hint(format!("add `{name} = ...` in its braces"))))
    }

    fn widget_text(&mut self, written: &Written<'a>, name: &str) -> Checked<Option<String>> {
        let Some(value) = written.get(name) else { return Ok(None) };
        let word = self.evaluate_as(value, Ty::Text, value.span)?[0];
        Ok(Some(self.program.texts[word as usize].clone()))
    }

    fn key_name(&mut self, written: &Written<'a>) -> Checked<String> {
        let span = self.required(written, "key")?.span;
        let name = self.widget_text(written, "key")?.unwrap_or_default();
        let key = name.to_lowercase();
        if NAMED_KEYS.contains(&key.as_str()) || (name.chars().count() == 1 && !name.trim().is_empty()) {
            return Ok(key);
        }
        let hint = format!("a key is one character, such as \"w\", or one of \"{}\"", NAMED_KEYS.join("\", \""));
        self.refuse(error(span, format!("there is no key {name:?}")).hint(hint))
    }

    fn widget_count(&mut self, written: &Written<'a>, name: &str, usual: u32) -> Checked<u32> {
        let Some(value) = written.get(name) else { return Ok(usual) };
        match self.evaluate_integer(value)? {
            count @ 1..=MOST_POINTS => Ok(count as u32),
            count => {
                self.refuse(error(value.span, format!("`{name}` must be from 1 to {MOST_POINTS}, but is {count}")))
            }
        }
    }

    pub(super) fn range(&mut self, written: &Written<'a>, of: &Followed) -> Checked<ShownRange> {
        let mut end = |name| written.get(name).map(|value| self.range_end(value, of)).transpose();
        Ok(ShownRange { low: end("low")?, high: end("high")? })
    }

    pub(super) fn range_end(&mut self, value: &'a Expression, of: &Followed) -> Checked<Setting> {
        let node = self.value(value)?;
        // The range of whole numbers may end between two of them.
        let ty = if self[node].ty == Ty::Float(PLAIN) { Ty::Float(of.axis().0) } else { of.number() };
        self.convert(node, ty.of_any_precision(), of.span).and_then(|node| self.setting_of(node, &[]))
    }
}
