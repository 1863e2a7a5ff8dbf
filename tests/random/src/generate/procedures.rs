//! A procedure over columns that it is given: `inout`, column locals, functions as arguments, local lattices, recursion.

use super::Generator;
use super::scope::{Scope, Within};
use super::types::Type;

/// What the procedure's code may name at one point. It always has `x`, `y`, `tally`, `law`, `stage` and `depth`.
#[derive(Clone)]
struct Inside {
    /// `x`, and the column locals that are alive.
    columns: Vec<String>,
    axes: usize,
    nesting: usize,
}

impl Generator {
    /// The declarations of such a procedure and of its arguments, and a statement of `main` that calls it.
    pub(super) fn column_procedure(&self) -> Option<(String, String)> {
        let table = if self.steps_stencils() { 0 } else { self.some_table(|_| true)? };
        let fields = &self.tables[table].fields[self.tables[table].assignable()];
        let column = self.any(fields.iter().filter_map(|field| self.viewed_as(&field.name, field.ty, Type::Float)))?;
        let (axes, once) = (self.tables[table].axes, Scope::procedure());
        let rows = self.rows_of(table, &self.repeated(&once, 3)?)?;
        self.spend(&rows, 20);
        let [name, law, stage, tally] = ["solve", "law", "stage", "v"].map(|prefix| self.name(prefix));
        let recurs = axes > 0 && self.chance(40);
        let mut in_law = Scope { within: Within::Kernel(Type::Float), rows: Vec::new(), ..rows.clone() };
        if !recurs && self.chance(50) {
            in_law = Scope { current: (0..self.tables.len()).collect(), ..self.bound(in_law, table) };
        }
        let value = self.of_law(&in_law);
        let kind = if axes > 0 { "lattice<float<'u>, 'n>" } else { "table<float<'u>>" };
        let mut inside = Inside { columns: vec!["x".to_owned()], axes, nesting: 0 };
        let mut body = self.column_statements(&mut inside);
        if recurs {
            body += &(self.coarser(&name, &inside) + &self.column_statements(&mut inside));
        }
        let declarations = format!(
            "float {law}(float p) {{\nreturn tame((p + {value}));\n}}\nvoid {stage}() {{\n{}}}\n\
             void {name}(inout {kind} x, {kind} y, inout float<'u> tally, float law(float p), void stage(), \
             const integer depth) {{\n{body}}}\n",
            self.assign_column(&once).unwrap_or_default(),
        );
        let given = self.of_innermost_row(Type::Float, &rows, 1);
        let given = if self.widens(60) { self.widened(given, Type::Float) } else { given };
        let call = format!("{name}(t{table}.{column}, ({given} + {tally}), {tally}, {law}, {stage}, 2);\n");
        let call = if self.chance(25) { format!("if ({}) {{\n{call}}}\n", self.lively_condition(&once)) } else { call };
        Some((declarations, format!("float {tally} = 0.5;\n{call}{}", self.witness("seen", &tally, Type::Float))))
    }

    /// A term of the kernel that is given, which must not ask for its parameter to be uniform.
    fn of_law(&self, scope: &Scope) -> String {
        let field = scope.rows.first().and_then(|row| self.field_of(row, Type::Float, scope));
        field.unwrap_or_else(|| self.literal(Type::Float))
    }

    fn column_statements(&self, inside: &mut Inside) -> String {
        (0..self.number(2..=4)).map(|_| self.column_statement(inside)).collect()
    }

    fn column_statement(&self, inside: &mut Inside) -> String {
        let (target, value) = (self.some_column(inside), self.column_value(inside));
        let block =
            |inside: &Inside| self.column_statements(&mut Inside { nesting: inside.nesting + 1, ..inside.clone() });
        let kinds = if inside.nesting < 2 { 15 } else { 11 };
        match self.number(0..=kinds) {
            0..=2 => {
                let name = self.name("c");
                inside.columns.push(name.clone());
                format!("column {}{name} = {value};\n", self.one_of(&["", "", "float<'u> "]))
            }
            3..=5 => format!("{target} {} {value};\n", self.one_of(&["=", "+=", "-="])),
            6 => format!("x += {value};\n"),
            7 => format!("tally = (tame((sum(({target} + y)) / (1 'u))) * (1 'u));\n"),
            8 => "stage();\n".to_owned(),
            9 => format!("at({target}, row = {}) += {value};\n", self.scattered_row()),
            10 | 11 => {
                let (row, other) = (self.name("r"), self.some_column(inside));
                let skip = format!("if (((index({row}) % 3) == 0)) {{\ncontinue;\n}}\n");
                format!("for ({row} in {target}) {{\n{target} = {value};\n{skip}{other} += ({row} * 0.5);\n}}\n")
            }
            12 => format!("{{\n{}}}\n", block(inside)),
            13 => {
                let condition = self.one_of(&["((lusine.step % 2) == 0)", "(tally > 0)", "(depth == 1)"]);
                format!("if ({condition}) {{\n{}}}\nelse {{\n{}}}\n", block(inside), block(inside))
            }
            _ => {
                let (counter, rounds) = (self.name("i"), self.one_of(&["2", "(lusine.step % 3)"]));
                format!("for (integer {counter} = 0; {counter} < {rounds}; {counter}++) {{\n{}}}\n", block(inside))
            }
        }
    }

    fn some_column(&self, inside: &Inside) -> String {
        self.any(&inside.columns).expect("there is always `x`").clone()
    }

    /// One of the rows of `x`, in a current row of it.
    fn scattered_row(&self) -> String {
        format!("row(x, mod(hash(index(x), {}), count(x)))", self.number(0..=9))
    }

    /// A finite value in the unit of `x`, which uses a column outside any fold.
    fn column_value(&self, inside: &Inside) -> String {
        let column = || if self.chance(25) { "y".to_owned() } else { self.some_column(inside) };
        let offset = || format!("vector<integer, 'n>({})", self.one_of(&["-1", "1"]));
        let term = |_| match self.number(0..=if inside.axes > 0 { 9 } else { 5 }) {
            0 | 1 => column(),
            2 => "tally".to_owned(),
            3 => format!("(law(({} / (1 'u))) * (1 'u))", column()),
            4 if self.strays(30) => format!("{}({})", self.one_of(&["mean", "max"]), column()),
            5 if self.strays(30) => format!("at({}, row = {})", column(), self.scattered_row()),
            6 if self.strays(30) => format!("at({}, coordinates = (size(x) - coordinates(x)))", column()),
            _ if inside.axes > 0 => format!("at({}, {})", column(), offset()),
            _ => column(),
        };
        let terms = (0..self.number(1..=3)).map(term).collect::<Vec<_>>().join(" + ");
        format!("(tame((({} + {terms}) * (0.3 / (1 'u)))) * (1 'u))", column())
    }

    /// Calls the procedure itself on a local lattice.
    fn coarser(&self, name: &str, inside: &Inside) -> String {
        let boundary = self.one_of(&["", "", ", boundary = fixed", ", boundary = wrap"]);
        let size = "size = (size(x) - (size(x) / 2)), spacing = (2 * spacing(x))";
        let (from, to) = (self.some_column(inside), self.some_column(inside));
        format!(
            "if ((depth > 0)) {{\nlattice<float<'u>, 'n> coarse(like = x, {size}{boundary});\n\
             column restricted = at({from}, coordinates = (2 * coordinates(coarse)));\n\
             {name}(coarse, restricted, tally, law, stage, (depth - 1));\n{to} += sample(coarse, position(x));\n}}\n"
        )
    }
}
