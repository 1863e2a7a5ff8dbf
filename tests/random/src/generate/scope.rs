//! What code may name and do at one point of a program.

use super::Generator;
use super::types::Type;

/// The positions of a table and of one of its fields.
pub type Column = (usize, usize);

#[derive(Clone)]
pub struct Local {
    pub name: String,
    pub ty: Type,
    pub assignable: bool,
    pub uniform: bool,
}

/// A row that has a name: its table's, or one that a loop or fold gave it.
#[derive(Clone)]
pub struct Row {
    pub table: usize,
    pub name: String,
}

/// What a statement stands in.
#[derive(Clone)]
pub enum Within {
    Procedure,
    /// With its row, unless it is over `rows(n)`.
    RowLoop(Option<Row>),
    Kernel(Type),
}

#[derive(Clone)]
pub struct Scope {
    pub within: Within,
    pub locals: Vec<Local>,
    /// The rows that code may use, innermost last.
    pub rows: Vec<Row>,
    /// The tables that a fold must name to range over, since they have a current row.
    pub current: Vec<usize>,
    /// About how often a step reaches this point.
    pub runs: usize,
    /// The blocks open around this point.
    pub nesting: usize,
    /// Whether `break` may stand here.
    pub in_loop: bool,
}

impl Scope {
    pub fn procedure() -> Self {
        let (locals, rows, current) = Default::default();
        Self { within: Within::Procedure, locals, rows, current, runs: 1, nesting: 0, in_loop: false }
    }

    pub fn with_local(mut self, name: &str, ty: Type, assignable: bool) -> Self {
        let uniform = matches!(self.within, Within::Procedure);
        self.locals.push(Local { name: name.to_owned(), ty, assignable, uniform });
        self
    }

    pub fn with_row(mut self, table: usize, name: &str) -> Self {
        self.rows.retain(|row| row.name != name);
        self.rows.push(Row { table, name: name.to_owned() });
        self.current.push(table);
        self
    }

    /// The row of the row loop around this point.
    pub fn own_row(&self) -> Option<&Row> {
        match &self.within {
            Within::RowLoop(row) => row.as_ref(),
            _ => None,
        }
    }
}

impl Generator {
    /// The scope of something that is evaluated so many times more, unless that would be too slow.
    pub(super) fn repeated(&self, scope: &Scope, times: usize) -> Option<Scope> {
        let runs = Some(scope.runs * times.max(1)).filter(|&runs| runs <= self.style.most_runs())?;
        self.peak_runs.set(self.peak_runs.get().max(runs));
        Some(Scope { runs, ..scope.clone() })
    }

    /// With only the locals that are the same for all rows, and no rows.
    pub(super) fn uniform(&self, scope: &Scope) -> Scope {
        self.needs_uniform.set(true);
        let locals = scope.locals.iter().filter(|local| local.uniform).cloned().collect();
        Scope { locals, rows: Vec::new(), ..scope.clone() }
    }

    /// Counts the work of so many expressions at one point.
    pub(super) fn spend(&self, scope: &Scope, expressions: usize) {
        self.work.set(self.work.get() + scope.runs * expressions);
    }

    /// With a current row of a table, reached by the table's name.
    pub(super) fn bound(&self, scope: Scope, table: usize) -> Scope {
        scope.with_row(table, &self.tables[table].name)
    }

    /// For an expression that must use the columns of just one table.
    pub(super) fn bound_alone(&self, scope: &Scope, table: usize) -> Scope {
        let mut scope = scope.clone();
        scope.rows.retain(|row| !self.is_bare(row));
        self.bound(scope, table)
    }

    pub(super) fn is_bare(&self, row: &Row) -> bool {
        row.name == self.tables[row.table].name
    }

    /// The tables whose columns may be used here.
    pub(super) fn bare_tables(&self, scope: &Scope) -> Vec<usize> {
        scope.rows.iter().filter(|row| self.is_bare(row)).map(|row| row.table).collect()
    }

    /// Whether a column may be read other than through the name of the row loop's own row.
    pub(super) fn is_readable(&self, column: Column) -> bool {
        !self.assigned.borrow().contains(&column)
    }

    /// A field of a row, or a part of one, that has a type.
    pub(super) fn field_of(&self, row: &Row, ty: Type, scope: &Scope) -> Option<String> {
        let is_own = scope.own_row().is_some_and(|own| own.name == row.name);
        let fields = self.tables[row.table].fields.iter().enumerate();
        let readable = fields.filter(|&(position, _)| is_own || self.is_readable((row.table, position)));
        let (position, text) = self.any(readable.filter_map(|(position, field)| {
            let place = if field.name.is_empty() { row.name.clone() } else { format!("{}.{}", row.name, field.name) };
            Some((position, self.viewed_as(&place, field.ty, ty)?))
        }))?;
        self.read.borrow_mut().push((row.table, position));
        Some(text)
    }

    /// A place or a part of it, if that has the wanted type.
    pub(super) fn viewed_as(&self, place: &str, ty: Type, wanted: Type) -> Option<String> {
        let (text, ty) = if ty == wanted { (place.to_owned(), ty) } else { self.part(place, ty) };
        (ty == wanted).then_some(text)
    }
}
