//! The options of tables and lattices.

use std::rc::Rc;

use lusine_syntax::tree::{self, Expression, ExpressionKind};
use lusine_syntax::{Diagnostic, Hint, Span};

use crate::check::names::{ItemId, Space};
use crate::check::precision::Digits;
use crate::check::specialise::Instance;
use crate::check::types::{TableRef, Ty};
use crate::check::{Checked, Checker, counted, error};
use crate::program::{Axis, Boundary, Lattice, MOST_LATTICE_CELLS, Precision, TableId};

/// The most rows in a table.
const MOST_ROWS: u64 = i32::MAX as u64;

/// The cells along an axis, or the rows of a table that is to be loaded, when nothing says how many.
const USUAL_SIZE: u32 = 64;

/// What a declaration says of a table beside its rows' type and values.
pub(in crate::check) struct Layout {
    pub capacity: u32,
    pub rows: u32,
    pub drop_when_full: bool,
    pub lattice: Option<Lattice>,
}

pub(in crate::check) fn option<'a>(global: &'a tree::Global, name: &str) -> Option<&'a Expression> {
    let named = |option: &&tree::Argument| option.name.as_ref().is_some_and(|given| given.text == name);
    global.options.iter().find(named).map(|option| &option.value)
}

/// The items of a list in braces.
fn listed(value: &Expression) -> Option<Vec<&Expression>> {
    match &value.kind {
        ExpressionKind::Braces { ty: None, items } if items.iter().all(|item| item.name.is_none()) => {
            Some(items.iter().map(|item| &item.value).collect())
        }
        _ => None,
    }
}

fn cell_limit() -> String {
    format!("the limit of {MOST_LATTICE_CELLS} cells in a lattice, or of {MOST_ROWS} rows with one last coordinate")
}

pub(in crate::check) fn past_cell_limit(span: Span) -> Diagnostic {
    error(span, format!("this passes {}", cell_limit()))
}

fn past_row_limit(span: Span) -> Diagnostic {
    error(span, format!("this passes the limit of {MOST_ROWS} rows in a table"))
}

/// Why a lattice cannot have its spacing, where `float` has this precision.
pub(in crate::check) fn bad_spacing(lattice: &Lattice, float: Precision, span: Span) -> Option<Diagnostic> {
    let spacing = lattice.spacing_at(float);
    (!(spacing > 0.0 && spacing.is_finite())).then(|| error(span, "a lattice's spacing must be positive and finite"))
}

impl<'a> Checker<'a> {
    pub(in crate::check) fn layout(&mut self, table: TableId, asker: Span) -> Checked<Rc<Layout>> {
        let item = self.declared.tables[table];
        let global = self.global(item);
        self.once(
            |declared| &mut declared.layouts,
            table,
            (&global.name, asker),
            |checker| {
                if let Some(span) = global.constant {
                    let problem = error(span, "a table cannot be `const`");
                    let hint = Hint::from("write `host` for a table that the program does not change");
                    return checker.refuse(problem.hint(hint.fix(span, "host")));
                }
                Ok(Rc::new(match checker.axes(TableRef::Declared(table), asker)? {
                    Some(axes) => checker.lattice_layout(item, Instance::default().length(axes) as usize)?,
                    None => checker.table_layout(item)?,
                }))
            },
        )
    }

    pub(in crate::check) fn require_options(
        &mut self,
        global: &'a tree::Global,
        noun: &str,
        known: &[&str],
    ) -> Checked<()> {
        self.require_distinct(global.options.iter().filter_map(|option| option.name.as_ref()), "given")?;
        let checked = self.each(&global.options, |checker, option| match &option.name {
            Some(name) if known.contains(&name.text.as_str()) => Ok(()),
            Some(name) => {
                let unknown = error(name.span, format!("a {noun} has no option `{}`", name.text));
                checker.refuse(checker.suggest(unknown, &name.text, known.iter().copied()))
            }
            None => {
                let (span, name) = (option.value.span, format!("{} = ", known[0]));
                let hint = Hint::from(format!("write `{name}{}`", checker.quote(span)));
                checker
                    .refuse(error(span, "an option needs its name").hint(hint.fix_if(checker.wrapped(&name, span, ""))))
            }
        });
        checked.map(drop)
    }

    /// The meaning of an option that is one of a few words.
    fn word_option<T: Copy>(&mut self, value: &Expression, noun: &str, words: &[(&str, T)]) -> Checked<T> {
        let given = self.quote(value.span);
        match words.iter().find(|word| word.0 == given) {
            Some(word) => Ok(word.1),
            None => {
                let unknown = error(value.span, format!("`{given}` is not {noun}"));
                self.refuse(self.suggest(unknown, &given, words.iter().map(|word| word.0)))
            }
        }
    }

    fn row_count(&mut self, value: &'a Expression, least: i32) -> Checked<u32> {
        if matches!(&value.kind, ExpressionKind::Number(number) if number.integer && number.value > MOST_ROWS as f64) {
            return self.refuse(past_row_limit(value.span));
        }
        let count = self.evaluate_integer(value)?;
        self.at_least(count, least, value.span)
    }

    fn at_least(&mut self, count: i32, least: i32, span: Span) -> Checked<u32> {
        if count >= least {
            return Ok(count as u32);
        }
        let problem = error(span, format!("this must be at least {least}, but is {count}"));
        let wrapped = format!("integers wrap past {MOST_ROWS}, which is also the limit of rows in a table");
        self.refuse(if count < 0 { problem.hint(wrapped) } else { problem })
    }

    /// Whether a table has `capacity = loaded`. The word is not reserved, so a value of that name comes first.
    pub(super) fn is_loaded(&self, global: &tree::Global) -> bool {
        let is_named = |&item: &ItemId| {
            self.names.items[item].space == Space::Value && self.names.items[item].name.text == "loaded"
        };
        option(global, "capacity").is_some_and(|capacity| self.quote(capacity.span) == "loaded")
            && !self
                .names
                .items
                .handles()
                .filter(is_named)
                .any(|item| self.names.sees(global.name.span.file, item) && self.global(item).constant.is_some())
    }

    /// There is always room for the rows that the table starts with.
    fn loaded_capacity(&mut self, item: ItemId, rows: u32) -> Checked<u32> {
        let name = &self.global(item).name.text;
        match self.options.sizes.iter().rfind(|size| self.is_named(item, &size.0)).map(|size| size.1.as_slice()) {
            None => Ok(if rows == 0 { USUAL_SIZE } else { rows }),
            Some(&[given]) if u64::from(given) <= MOST_ROWS => Ok(given.max(rows).max(1)),
            Some(_) => self.misuse(format!("`{name}` is a table, whose size is one number up to {MOST_ROWS}")),
        }
    }

    fn table_layout(&mut self, item: ItemId) -> Checked<Layout> {
        let global = self.global(item);
        self.require_options(global, "table", &["rows", "capacity", "key", "full"])?;
        let written = self.written_rows(global)?.len() as u32;
        let rows = match option(global, "rows") {
            Some(rows) if written > 0 => {
                let problem =
                    error(rows.span, "a table starts with written rows or with `rows` default ones, not both");
                return self.refuse(problem.hint("`capacity` leaves room for more rows"));
            }
            Some(rows) => self.row_count(rows, 0)?,
            None => written,
        };
        let capacity = match option(global, "capacity") {
            Some(_) if self.is_loaded(global) => self.loaded_capacity(item, rows)?,
            Some(capacity) => self.row_count(capacity, 1)?,
            None if rows == 0 => {
                let name = &global.name.text;
                let hint = format!(
                    "write `{name}(rows = 100)` to start with rows, or `{name}(capacity = 100)` to insert them later"
                );
                return self.refuse(error(global.name.span, format!("`{name}` has no room for any row")).hint(hint));
            }
            None => rows,
        };
        if let Some(given) = option(global, "capacity").filter(|_| capacity < rows) {
            return self
                .refuse(error(given.span, format!("the table starts with {rows} rows, but has room for {capacity}")));
        }
        let drop_when_full = match option(global, "full") {
            Some(value) => self.word_option(value, "what a full table can do", &[("drop", true)])?,
            None => false,
        };
        Ok(Layout { capacity, rows, drop_when_full, lattice: None })
    }

    fn lattice_layout(&mut self, item: ItemId, axes: usize) -> Checked<Layout> {
        let global = self.global(item);
        self.require_options(global, "lattice", &["size", "spacing", "boundary"])?;
        if let Some(value) = &global.value {
            let problem = error(value.span, "a lattice's cells start with their fields' defaults");
            return self.refuse(problem.hint("assign to its columns in `void start()`"));
        }
        let (sizes, boundaries, spacing) =
            (self.sizes(item, axes), self.boundaries(global, axes), self.spacing(global));
        let axes = sizes?.into_iter().zip(boundaries?).map(|(size, sides)| Axis { size, sides });
        let ((spacing, double_spacing), sized) = (spacing?, option(global, "size").is_some());
        let lattice = Lattice { axes: axes.collect(), spacing, double_spacing, sized };
        if let Some(problem) =
            option(global, "spacing").and_then(|it| bad_spacing(&lattice, self.options.precision, it.span))
        {
            return self.refuse(problem);
        }
        match (lattice.capacity(), option(global, "size")) {
            (Some(capacity), _) => {
                Ok(Layout { capacity, rows: capacity, drop_when_full: false, lattice: Some(lattice) })
            }
            (None, Some(size)) => self.refuse(past_cell_limit(size.span)),
            (None, None) => self.misuse(format!("the size of `{}` passes {}", global.name.text, cell_limit())),
        }
    }

    /// Axes with the boundaries that a declaration gives them, and one cell each.
    pub(in crate::check) fn bounded_axes(&mut self, global: &'a tree::Global, axes: usize) -> Checked<Vec<Axis>> {
        Ok(self.boundaries(global, axes)?.into_iter().map(|sides| Axis { size: 1, sides }).collect())
    }

    fn one_an_axis<T: Clone>(&mut self, given: Vec<T>, axes: usize, span: Span) -> Checked<Vec<T>> {
        if given.len() == axes {
            return Ok(given);
        }
        let problem =
            error(span, format!("this lists {}, but the lattice has {}", given.len(), counted(axes, "dimension")));
        self.refuse(problem.hint("give one for each axis, or one without braces for all"))
    }

    fn sizes(&mut self, item: ItemId, axes: usize) -> Checked<Vec<u32>> {
        let global = self.global(item);
        let name = &global.name.text;
        let given = self.options.sizes.iter().rfind(|size| self.is_named(item, &size.0));
        let size = match (option(global, "size"), given.map(|size| size.1.as_slice())) {
            (Some(size), None) => size,
            (Some(_), Some(_)) => {
                return self.misuse(format!("`{name}` declares its own size, so `--size` cannot give one"));
            }
            (None, None) => return Ok(vec![USUAL_SIZE; axes]),
            (None, Some(sizes)) if sizes.contains(&0) => return self.misuse(format!("a side of `{name}` cannot be 0")),
            (None, Some(&[size])) => return Ok(vec![size; axes]),
            (None, Some(sizes)) if sizes.len() == axes => return Ok(sizes.to_vec()),
            (None, Some(sizes)) => {
                return self.misuse(format!("`{name}` has {}, not {}", counted(axes, "dimension"), sizes.len()));
            }
        };
        let sizes = match listed(size) {
            Some(sizes) => self.each(sizes, |checker, size| checker.row_count(size, 1))?,
            None => match self.value(size).map(|node| (node, self[node].ty))? {
                (node, Ty::Vector(None, _)) => {
                    let words = self.evaluate(node)?;
                    self.each(words, |checker, word| checker.at_least(word as i32, 1, size.span))?
                }
                _ => vec![self.row_count(size, 1)?; axes],
            },
        };
        self.one_an_axis(sizes, axes, size.span)
    }

    fn boundaries(&mut self, global: &'a tree::Global, axes: usize) -> Checked<Vec<[Boundary; 2]>> {
        let Some(value) = option(global, "boundary") else { return Ok(vec![[Boundary::Wall; 2]; axes]) };
        let Some(given) = listed(value) else { return Ok(vec![self.sides(value)?; axes]) };
        let boundaries = self.each(given, Self::sides)?;
        if axes == 1 && boundaries.len() == 2 {
            let problem = error(value.span, "this lists 2, but the lattice has 1 dimension");
            let hint = Hint::from(format!("for the two sides of its axis, write `{{ {} }}`", self.quote(value.span)));
            return self.refuse(problem.hint(hint.fix_if(self.wrapped("{ ", value.span, " }"))));
        }
        self.one_an_axis(boundaries, axes, value.span)
    }

    /// The low and the high side of an axis, from one word or a pair.
    fn sides(&mut self, value: &'a Expression) -> Checked<[Boundary; 2]> {
        let words = [("wall", Boundary::Wall), ("wrap", Boundary::Wrap), ("fixed", Boundary::Fixed)];
        let Some(pair) = listed(value) else { return Ok([self.word_option(value, "a boundary", &words)?; 2]) };
        match self.each(pair, |checker, word| checker.word_option(word, "a boundary", &words))?[..] {
            [low, high] if (low == Boundary::Wrap) == (high == Boundary::Wrap) => Ok([low, high]),
            [_, _] => self.refuse(error(value.span, "`wrap` joins the two sides of an axis, so it takes both")),
            ref other => {
                let problem = error(value.span, format!("this lists {}, but an axis has 2 sides", other.len()));
                self.refuse(problem.hint("give the low side and the high one, or one without braces for both"))
            }
        }
    }

    /// As a float and as a double.
    fn spacing(&mut self, global: &'a tree::Global) -> Checked<(f32, f64)> {
        let Some(value) = option(global, "spacing") else { return Ok((1.0, 1.0)) };
        let metres = Ty::Float(self.si("m", 1));
        let node = self.value_as(value, metres, value.span)?;
        let (float, double) = (self.narrow(node), self.widen(node, Digits::Double));
        Ok((self.evaluate_float(float)? as f32, self.evaluate_float(double)?))
    }
}
