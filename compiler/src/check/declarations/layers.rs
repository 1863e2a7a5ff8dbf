//! The widgets that draw in a chart: fields, points, lines, surfaces, meshes, volumes, arrows and plots.

use lusine_syntax::tree::{self, ExpressionKind};

use super::charts::{Axes, Chart};
use super::places::{Followed, is_plotted};
use super::widgets::Written;
use crate::check::code::{Known, Op};
use crate::check::names::Space;
use crate::check::specialise::Instance;
use crate::check::types::{Length, PLAIN, TableRef, Ty};
use crate::check::{Checked, Checker, error};
use crate::program::{GlobalId, Layer, Setting, Shown, TableId, Type};

const POINTS: &str = "vectors of 2 or 3 floats";

fn is_point(ty: Ty) -> bool {
    matches!(ty, Ty::Vector(Some(_), Length::Known(2 | 3)))
}

fn is_own_colour(ty: Ty) -> bool {
    matches!(ty, Ty::Vector(Some(_), Length::Known(4)))
}

/// A layer that is being put together.
struct Draft<'w, 'a> {
    written: &'w Written<'a>,
    settings: Vec<(&'static str, Setting)>,
    corners: Vec<Shown>,
}

impl Draft<'_, '_> {
    fn show(&mut self, name: &'static str, place: &Followed) {
        self.settings.push((name, Setting::Place(place.shown.clone())));
    }
}

impl<'a> Checker<'a> {
    pub(super) fn layer(&mut self, written: &Written<'a>, chart: &mut Chart) -> Checked<Layer> {
        let mut draft = Draft { written, settings: Vec::new(), corners: Vec::new() };
        let space = match written.kind {
            "field" => self.field_layer(&mut draft),
            "points" => self.points_layer(&mut draft),
            "lines" => self.lines_layer(&mut draft),
            "surface" => self.surface_layer(&mut draft),
            "mesh" => self.mesh_layer(&mut draft),
            "volume" => self.volume_layer(&mut draft),
            "arrows" => self.arrows_layer(&mut draft),
            _ => self.plot_layer(&mut draft),
        }?;
        self.option(&mut draft, "opacity", Ty::Float(PLAIN), None)?;
        if let Some((_, Setting::Constant { words, .. })) = draft.settings.iter().find(|field| field.0 == "opacity")
            && !(0.0..=1.0).contains(&f32::from_bits(words[0]))
        {
            let span = self.required(written, "opacity")?.span;
            return self.refuse(error(span, "an opacity is from 0, which is clear, to 1"));
        }
        let (view, pointer) = (self.chart_view(written, &space, chart)?, self.pointer(written)?);
        let slice_axis = self.axis_name(written, "slice_axis")?;
        let Draft { settings, corners, .. } = draft;
        Ok(Layer { kind: written.kind, settings, corners, slice_axis, view, pointer })
    }

    fn field_layer(&mut self, draft: &mut Draft<'_, 'a>) -> Checked<Axes> {
        let fits = |ty| is_plotted(ty) || matches!(ty, Ty::Vector(..));
        let quantity = self.column(draft.written, "quantity", "numbers or vectors", fits)?;
        let axes = self.dimensions(draft.written, &quantity)?;
        draft.show("quantity", &quantity);
        self.slice(draft, axes)?;
        self.range_of(draft, &quantity)?;
        Ok(Axes { sliced: axes == 3, ..self.axes_of_cells(&quantity, false) })
    }

    fn points_layer(&mut self, draft: &mut Draft<'_, 'a>) -> Checked<Axes> {
        let quantity = self.shown_place(draft.written, "quantity", POINTS, is_point)?;
        draft.show("quantity", &quantity);
        self.option(draft, "radius", quantity.number(), quantity.table())?;
        self.colour(draft, &quantity, quantity.table().as_slice())?;
        Ok(Axes::of_points(&quantity))
    }

    fn lines_layer(&mut self, draft: &mut Draft<'_, 'a>) -> Checked<Axes> {
        let from = self.shown_place(draft.written, "from", POINTS, is_point)?;
        let to = self.shown_place(draft.written, "to", POINTS, is_point)?;
        let table = from.table().or(to.table());
        self.require_widget_table(&to, table.as_slice())?;
        self.require_type(to.ty, to.span, from.ty, from.span)?;
        draft.show("from", &from);
        draft.show("to", &to);
        self.option(draft, "radius", from.number(), table)?;
        self.colour(draft, &from, table.as_slice())?;
        Ok(Axes::of_points(&from))
    }

    fn surface_layer(&mut self, draft: &mut Draft<'_, 'a>) -> Checked<Axes> {
        let quantity = self.column(draft.written, "quantity", "numbers", Ty::is_scalar)?;
        self.require_dimensions(draft.written, &quantity, 2)?;
        draft.show("quantity", &quantity);
        let space = self.axes_of_cells(&quantity, true);
        self.scale(draft, &quantity, &space)?;
        self.colour(draft, &quantity, quantity.table().as_slice())?;
        Ok(space)
    }

    fn mesh_layer(&mut self, draft: &mut Draft<'_, 'a>) -> Checked<Axes> {
        let quantity = self.column(draft.written, "quantity", POINTS, is_point)?;
        draft.show("quantity", &quantity);
        let value = self.required(draft.written, "corners")?;
        let listed = match &value.kind {
            ExpressionKind::Braces { ty: None, items } => items.iter().map(|item| &item.value).collect(),
            _ => vec![value],
        };
        let mut faces = None;
        for part in listed {
            let place = self.value(part).and_then(|node| self.followed(node))?;
            faces = faces.or(place.table());
            self.require_widget_table(&place, faces.as_slice())?;
            draft.corners.extend(self.corners(&place, &quantity)?);
        }
        if !(3..=4).contains(&draft.corners.len()) {
            let problem =
                error(value.span, format!("a face has 3 or 4 corners, but this gives {}", draft.corners.len()));
            return self.refuse(problem.hint("give a list of relations, or `{ faces.a, faces.b, faces.c }`"));
        }
        self.colour(draft, &quantity, &Vec::from_iter(quantity.table().into_iter().chain(faces)))?;
        Ok(Axes::of_points(&quantity))
    }

    /// Each relation in a column of them, or of lists of them, which must name the rows that hold `positions`.
    fn corners(&mut self, place: &Followed, positions: &Followed) -> Checked<Vec<Shown>> {
        let (ty, nodes) = (self.program.shape_of(place.shown.ty).0, positions.table().expect("this is a column"));
        if ty != Type::Relation(nodes) || place.table().is_none() {
            let message = format!("corners are a column of relations to `{}`", self.program.tables[nodes].name);
            let problem = error(place.span, format!("{message}, but this is `{}`", self.describe(place.ty)));
            return self.refuse(problem.label(positions.span, "these are the corners' positions"));
        }
        let corner = |at| Shown { ty, offset: place.shown.offset + at, ..place.shown.clone() };
        Ok((0..self.program.width(place.shown.ty)).map(corner).collect())
    }

    fn volume_layer(&mut self, draft: &mut Draft<'_, 'a>) -> Checked<Axes> {
        let (written, fits) = (draft.written, |ty| is_plotted(ty) || is_own_colour(ty));
        let quantity = self.column(written, "quantity", "numbers, or colours as `vector<float, 4>`", fits)?;
        self.require_dimensions(written, &quantity, 3)?;
        draft.show("quantity", &quantity);
        if let Some(level) = written.get("level") {
            if is_own_colour(quantity.ty) {
                return self.refuse(error(level.span, "a level surface needs numbers, but the quantity is colours"));
            }
            draft.settings.push(("level", self.range_end(level, &quantity)?));
        }
        if let Some(colour) = written.get("colour") {
            let node = self.value_as(colour, Ty::Vector(Some(PLAIN), Length::Known(4)), colour.span)?;
            draft.settings.push(("colour", self.setting_of(node, &[])?));
        }
        self.range_of(draft, &quantity)?;
        Ok(self.axes_of_cells(&quantity, true))
    }

    fn arrows_layer(&mut self, draft: &mut Draft<'_, 'a>) -> Checked<Axes> {
        let written = draft.written;
        let quantity = self.shown_place(written, "quantity", POINTS, is_point)?;
        draft.show("quantity", &quantity);
        let axes = quantity.table().map_or(Ok(None), |table| self.axes(TableRef::Declared(table), quantity.span))?;
        let (space, table) = match (axes, written.get("from")) {
            (Some(Length::Known(axes)), None) => {
                self.slice(draft, axes)?;
                let solid = Axes::of_points(&quantity).solid && axes == 2;
                (Axes { sliced: axes == 3, ..self.axes_of_cells(&quantity, solid) }, quantity.table())
            }
            _ => {
                let from = self.shown_place(written, "from", POINTS, is_point)?;
                let table = quantity.table().or(from.table());
                self.require_widget_table(&from, table.as_slice())?;
                if let Some(slice) = written.get("slice").or(written.get("slice_axis")) {
                    return self
                        .refuse(error(slice.span, "arrows that are given `from` are all drawn, and have no slice"));
                }
                draft.show("from", &from);
                let space = Axes::of_points(&from);
                (Axes { solid: space.solid || Axes::of_points(&quantity).solid, ..space }, table)
            }
        };
        self.scale(draft, &quantity, &space)?;
        self.colour(draft, &quantity, table.as_slice())?;
        Ok(space)
    }

    fn plot_layer(&mut self, draft: &mut Draft<'_, 'a>) -> Checked<Axes> {
        let quantity = self.column(draft.written, "quantity", "numbers", is_plotted)?;
        draft.show("quantity", &quantity);
        let mut across = (PLAIN, draft.written.span);
        if draft.written.get("against").is_some() {
            let against = self.column(draft.written, "against", "numbers", is_plotted)?;
            self.require_widget_table(&against, quantity.table().as_slice())?;
            draft.show("against", &against);
            across = against.axis();
        }
        self.range_of(draft, &quantity)?;
        Ok(Axes { units: [across, quantity.axis()], solid: false, sliced: false })
    }

    /// A field that is a constant, one value or a column of `table`, if it is given.
    fn option(&mut self, draft: &mut Draft<'_, 'a>, name: &'static str, ty: Ty, table: Option<TableId>) -> Checked<()> {
        if let Some(value) = draft.written.get(name) {
            let node = self.value_as(value, ty.of_any_precision(), value.span)?;
            draft.settings.push((name, self.setting_of(node, table.as_slice())?));
        }
        Ok(())
    }

    /// The length that one unit of `quantity` is drawn with.
    fn scale(&mut self, draft: &mut Draft<'_, 'a>, quantity: &Followed, space: &Axes) -> Checked<()> {
        let Some(value) = draft.written.get("scale") else { return Ok(()) };
        let scale = self.value(value)?;
        self.make_float(scale)?;
        let Ty::Float(_) = self[scale].ty else {
            return self.refuse(error(
                value.span,
                format!("a scale is a float, but this is `{}`", self.describe(self[scale].ty)),
            ));
        };
        let one = self.constant([1f32.to_bits()], Ty::Float(quantity.axis().0), quantity.span);
        let drawn = self.operate(tree::Operator::Multiply, value.span, one, scale)?;
        let (drawn, length) = (self[drawn].ty.quantity().unwrap_or(PLAIN), space.units[0]);
        if drawn != length.0 {
            let mut problem = self.unit_mismatch((drawn, value.span), length);
            problem.hints = vec!["the quantity times its `scale` is the length that is drawn".into()];
            return self.refuse(problem);
        }
        draft.settings.push(("scale", self.setting_of(scale, &[])?));
        Ok(())
    }

    fn slice(&mut self, draft: &mut Draft<'_, 'a>, axes: u32) -> Checked<()> {
        if let (Some(axis), ..3) = (draft.written.get("slice_axis"), axes) {
            return self.refuse(error(axis.span, "only a lattice of 3 dimensions has slices"));
        }
        self.option(draft, "slice", Ty::Integer, None)
    }

    /// `colour`, which may be a column of one of `tables`, and its range, or else that of `quantity`.
    fn colour(&mut self, draft: &mut Draft<'_, 'a>, quantity: &Followed, tables: &[TableId]) -> Checked<()> {
        let Some(value) = draft.written.get("colour") else { return self.range_of(draft, quantity) };
        let node = self.argument_value(value)?;
        self.make_float(node)?;
        if !is_plotted(self[node].ty) && !matches!(self[node].ty, Ty::Vector(..)) {
            return self.refuse(error(value.span, "a colour is a number to look up, or a `vector<float, 4>`"));
        }
        if self[node].known == Known::Now {
            draft.settings.push(("colour", self.setting_of(node, tables)?));
            return self.range_of(draft, quantity);
        }
        let colour = self.followed(node)?;
        self.require_widget_table(&colour, tables)?;
        draft.show("colour", &colour);
        self.range_of(draft, &colour)
    }

    fn range_of(&mut self, draft: &mut Draft<'_, 'a>, of: &Followed) -> Checked<()> {
        let range = self.range(draft.written, of)?;
        let ends = [("low", range.low), ("high", range.high)];
        draft.settings.extend(ends.into_iter().filter_map(|(name, end)| Some((name, end?))));
        Ok(())
    }

    fn dimensions(&mut self, written: &Written<'a>, column: &Followed) -> Checked<u32> {
        let table = TableRef::Declared(column.table().expect("this is a column"));
        let axes = self.require_lattice(table, column.span, &format!("lusine.{}", written.kind))?;
        Ok(Instance::default().length(axes))
    }

    fn require_dimensions(&mut self, written: &Written<'a>, column: &Followed, wanted: u32) -> Checked<()> {
        let axes = self.dimensions(written, column)?;
        if axes == wanted {
            return Ok(());
        }
        let message = format!("`lusine.{}` takes a lattice of {wanted} dimensions, but this has {axes}", written.kind);
        let suited = ["`lusine.plot`", "`lusine.surface`", "`lusine.volume`"][axes as usize - 1];
        self.refuse(error(column.span, message).hint(format!("{suited} and `lusine.field` draw this one")))
    }

    fn axes_of_cells(&mut self, column: &Followed, solid: bool) -> Axes {
        Axes { units: [(self.si("m", 1), column.span); 2], solid, sliced: false }
    }

    fn pointer(&mut self, written: &Written<'a>) -> Checked<Option<GlobalId>> {
        let Some(value) = written.get("pointer") else { return Ok(None) };
        let (node, item) = (self.value(value)?, self.find(Space::Type, "lusine", "pointer")[0]);
        match (self.use_named_type(item, value.span, "")? == self[node].ty, &self[node].op) {
            (true, Op::Global(global)) => Ok(Some(*global)),
            _ => self.refuse(
                error(value.span, "`pointer` names a global of the type `lusine.pointer`")
                    .hint("declare one as `host lusine.pointer mouse;`"),
            ),
        }
    }
}
