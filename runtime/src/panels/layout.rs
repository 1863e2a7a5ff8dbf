//! Arranges a program's widgets into panels and charts, and adds those that it gets without asking.

use lusine_compiler::program::{
    self, GlobalWord, Number, Program, Setting, Shown, ShownRoot, TableId, Type, WidgetKind,
};
use serde::Serialize;

use super::description::{Place, elements, first_word, leaves, whole_global, whole_table};
use super::layers::Scene;

/// Steps a second without `lusine.pace`.
const DEFAULT_PACE: f64 = 20.0;

pub(super) struct Layout {
    pub panels: Vec<Panel>,
    pub lamps: Vec<Lamps>,
    /// The words of a step's history, and the most steps that a series shows.
    pub recorded: Vec<GlobalWord>,
    pub remembered: u32,
    pub pace: f64,
    /// The tables whose rows are listed.
    pub listed: Vec<TableId>,
}

#[derive(Serialize)]
pub(super) struct Panel {
    title: String,
    widgets: Vec<Widget>,
}

#[derive(Serialize)]
pub(super) struct Lamps {
    quantity: Place,
    strip: bool,
}

#[derive(Serialize)]
struct Widget {
    label: String,
    #[serde(skip)]
    chart: String,
    #[serde(flatten)]
    kind: Kind,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Kind {
    Value { quantity: Place },
    Entry { quantity: Place },
    Button { quantity: Place },
    Key { quantity: Place, key: String },
    Slider { quantity: Place, low: Box<Place>, high: Box<Place> },
    Series { curves: Vec<Curve> },
    Scene(Scene),
    Histogram { quantity: Place, bins: u32, low: Option<Box<Place>>, high: Option<Box<Place>> },
    Rows { table: TableId, columns: Vec<Place> },
}

/// Its places lie among the recorded words.
#[derive(Serialize)]
struct Curve {
    label: String,
    quantity: Place,
    against: Option<Place>,
    steps: u32,
}

impl Layout {
    pub fn of(program: &Program) -> Self {
        let empty = Layout {
            panels: vec![],
            lamps: vec![],
            recorded: vec![],
            remembered: 0,
            pace: DEFAULT_PACE,
            listed: vec![],
        };
        let mut arranger = Arranger { program, layout: empty, controlled: vec![], drawn: vec![] };
        for widget in &program.widgets {
            arranger.arrange(widget);
        }
        if arranger.layout.panels.is_empty() {
            arranger.add_outputs();
        }
        arranger.add_controls();
        arranger.add_lamps();
        arranger.layout
    }
}

struct Arranger<'a> {
    program: &'a Program,
    layout: Layout,
    /// The words of all globals that a widget writes, and the columns that one shows.
    controlled: Vec<u32>,
    drawn: Vec<(TableId, u32)>,
}

impl Arranger<'_> {
    fn arrange(&mut self, widget: &program::Widget) {
        let program = self.program;
        let label = widget.label.clone();
        let (chart, kind) = match &widget.kind {
            WidgetKind::Pace { rate } => {
                // By way of text, so that 0.1 Hz is not 0.10000000149 Hz.
                self.layout.pace = rate.to_string().parse().unwrap_or(DEFAULT_PACE);
                return;
            }
            WidgetKind::Value { quantity } => return self.add_values(&widget.panel, &label, quantity),
            WidgetKind::Series { chart, quantity, steps, against } => {
                self.layout.remembered = self.layout.remembered.max(*steps);
                let against = against.as_ref().map(|against| self.record(against));
                let curve = Curve { label, quantity: self.record(quantity), against, steps: *steps };
                (chart.as_str(), Kind::Series { curves: vec![curve] })
            }
            WidgetKind::Layer { chart, layer } => (chart.as_str(), self.scene(label, layer)),
            WidgetKind::Histogram { quantity, bins, range } => {
                let [low, high] = [&range.low, &range.high].map(|end| Some(Box::new(self.setting(end.as_ref()?))));
                ("", Kind::Histogram { quantity: self.show(quantity), bins: *bins, low, high })
            }
            WidgetKind::Rows { table } => ("", self.rows(*table)),
            WidgetKind::Slider { quantity, low, high } => {
                let [low, high] = [low, high].map(|end| Box::new(Place::of_setting(program, end)));
                ("", Kind::Slider { quantity: self.control(quantity), low, high })
            }
            WidgetKind::Toggle { quantity } => ("", Kind::Entry { quantity: self.control(quantity) }),
            WidgetKind::Key { quantity, key } => ("", Kind::Key { quantity: self.control(quantity), key: key.clone() }),
            WidgetKind::Button { quantity } => ("", Kind::Button { quantity: self.control(quantity) }),
        };
        if let Some(kind) = self.join_chart(chart, kind) {
            let label = if chart.is_empty() { &widget.label } else { chart };
            self.add(&widget.panel, Widget { label: label.to_owned(), chart: chart.to_owned(), kind });
        }
    }

    /// Adds a curve or a layer to the chart of that name, in whichever panel it is, or else gives it back.
    fn join_chart(&mut self, chart: &str, mut kind: Kind) -> Option<Kind> {
        let widgets = self.layout.panels.iter_mut().flat_map(|panel| &mut panel.widgets);
        for widget in widgets.filter(|widget| !chart.is_empty() && widget.chart == chart) {
            match (&mut widget.kind, &mut kind) {
                (Kind::Series { curves }, Kind::Series { curves: more }) => curves.append(more),
                (Kind::Scene(scene), Kind::Scene(more)) => scene.join(more),
                _ => continue,
            }
            return None;
        }
        Some(kind)
    }

    fn add(&mut self, title: &str, widget: Widget) {
        match self.layout.panels.iter_mut().find(|panel| panel.title == title) {
            Some(panel) => panel.widgets.push(widget),
            None => self.layout.panels.push(Panel { title: title.to_owned(), widgets: vec![widget] }),
        }
    }

    fn add_plain(&mut self, panel: &str, label: &str, kind: Kind) {
        self.add(panel, Widget { label: label.to_owned(), chart: String::new(), kind });
    }

    /// A struct is a value for each of its fields.
    fn add_values(&mut self, panel: &str, label: &str, quantity: &Shown) {
        for leaf in leaves(self.program, quantity) {
            let label = format!("{label}{}", &leaf.name[quantity.name.len()..]);
            self.add_plain(
                panel,
                label.trim_start_matches('.'),
                Kind::Value { quantity: Place::of(self.program, &leaf) },
            );
        }
    }

    fn add_table(&mut self, panel: &str, table: TableId) {
        let kind = self.rows(table);
        self.add_plain(panel, &self.program.tables[table].name, kind);
    }

    fn add_outputs(&mut self) {
        let program = self.program;
        let checks = program.checks.first().map(|check| check.word.global);
        for (id, global) in program.globals.iter().filter(|&(id, global)| global.output && Some(id) != checks) {
            self.add_values("outputs", &global.name, &whole_global(program, id));
        }
        for (table, _) in program.tables.iter().filter(|(_, table)| table.output) {
            self.add_table("outputs", table);
        }
        if let Some(checks) = checks {
            self.add_values("checks", "", &whole_global(program, checks));
        }
    }

    /// Gives `host` state that no widget writes an entry, and a `host` table that none shows its rows.
    fn add_controls(&mut self) {
        let program = self.program;
        for (id, _) in program.globals.iter().filter(|(_, global)| global.host && !global.hidden) {
            for leaf in leaves(program, &whole_global(program, id)) {
                for free in self.uncontrolled(leaf) {
                    let label = free.name.strip_prefix("settings.").unwrap_or(&free.name);
                    self.add_plain("settings", label, Kind::Entry { quantity: Place::of(program, &free) });
                }
            }
        }
        for (id, _) in program.tables.iter().filter(|(_, table)| table.host) {
            if !self.drawn.iter().any(|&(table, _)| table == id) {
                self.add_table("settings", id);
            }
        }
    }

    /// A place that no widget writes, or else those of its elements that none does.
    fn uncontrolled(&self, shown: Shown) -> Vec<Shown> {
        let first = Place::of(self.program, &shown).offset;
        if !(first..first + self.program.width(shown.ty)).any(|word| self.controlled.contains(&word)) {
            return vec![shown];
        }
        elements(self.program, &shown).into_iter().flat_map(|element| self.uncontrolled(element)).collect()
    }

    fn add_lamps(&mut self) {
        for (id, table) in self.program.tables.iter() {
            let Some(lattice) = &table.lattice else { continue };
            let is_colour =
                |leaf: &Shown| leaf.name == "colour" && matches!(leaf.ty, Type::Vector(Number::Float(_), 4));
            let colour = leaves(self.program, &whole_table(self.program, id)).into_iter().find(is_colour);
            if let Some(colour) = colour.filter(|colour| !self.drawn.contains(&(id, colour.offset))) {
                let quantity = Place { name: format!("{}.colour", table.name), ..Place::of(self.program, &colour) };
                self.layout.lamps.push(Lamps { quantity, strip: !lattice.sized });
            }
        }
    }

    fn scene(&mut self, label: String, layer: &program::Layer) -> Kind {
        let program = self.program;
        for leaf in layer.pointer.iter().flat_map(|&pointer| leaves(program, &whole_global(program, pointer))) {
            self.control(&leaf);
        }
        let pointer = layer.pointer.map(|pointer| first_word(program, pointer));
        Kind::Scene(Scene::of(layer, label, pointer, |setting| self.setting(setting)))
    }

    fn rows(&mut self, table: TableId) -> Kind {
        self.layout.listed.push(table);
        let fields = leaves(self.program, &whole_table(self.program, table));
        Kind::Rows { table, columns: fields.iter().map(|leaf| self.show(leaf)).collect() }
    }

    fn show(&mut self, shown: &Shown) -> Place {
        let place = Place::of(self.program, shown);
        self.drawn.extend(place.table.filter(|_| place.through.is_empty()).map(|table| (table, place.offset)));
        place
    }

    fn setting(&mut self, setting: &Setting) -> Place {
        match setting {
            Setting::Place(shown) => self.show(shown),
            Setting::Constant { .. } => Place::of_setting(self.program, setting),
        }
    }

    fn control(&mut self, shown: &Shown) -> Place {
        let place = Place::of(self.program, shown);
        self.controlled.extend(place.offset..place.offset + self.program.width(shown.ty));
        place
    }

    /// Has a scalar kept at every step, and gives its place among those kept.
    fn record(&mut self, shown: &Shown) -> Place {
        let ShownRoot::Global(global) = shown.root else { unreachable!("a series follows a global") };
        let offsets = shown.offset..shown.offset + self.program.width(shown.ty);
        let words: Vec<_> = offsets.map(|offset| GlobalWord { global, offset }).collect();
        let recorded = &mut self.layout.recorded;
        let offset = recorded.iter().position(|kept| *kept == words[0]).unwrap_or_else(|| {
            recorded.extend(&words);
            recorded.len() - words.len()
        });
        Place { offset: offset as u32, ..Place::of(self.program, shown) }
    }
}
