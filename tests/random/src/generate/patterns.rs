//! Statements in the shapes that back ends treat specially, and that an even mixture of the language seldom gives: long
//! and uneven folds, searches that go astray, loops of passes, and uniform work inside rows.
//!
//! Each mixes its result into a [witness](super::witness).

use super::Generator;
use super::folds::Range;
use super::scope::Scope;
use super::state::{KEY_STRIDE, Table};
use super::statements::MOST_NESTING;
use super::types::Type;

/// About how many points of a search are `nan` or far off. Those may all be one another's candidates.
const LOST_POINTS: usize = 150;

impl Generator {
    /// `scope` is a procedure's, outside row loops.
    pub(super) fn pattern(&self, scope: &Scope) -> Option<String> {
        // The first table is the longest.
        let table = if self.chance(85) { 0 } else { self.some_table(|_| true)? };
        self.attempt(&[
            (3, &|| self.fold_for_each_row(table, scope)),
            (4, &|| self.uneven_groups(table, scope)),
            (2, &|| self.groups_of_neighbours(table, scope)),
            (3, &|| self.changing_groups(table, scope)),
            (2, &|| self.sum_of_light_column(table, scope)),
            (3, &|| self.search_round_each_row(table, scope)),
            (2, &|| self.search_round_one_point(table, scope)),
            (3 * usize::from(scope.nesting < MOST_NESTING), &|| self.loop_of_passes(table, scope)),
            (2, &|| self.uniform_loop_in_rows(scope)),
            (2, &|| self.uniform_fold_in_rows(table, scope)),
        ])
    }

    /// Has each row of a keyed table look up a key: its own, or for integers one that moves on with each step.
    pub(super) fn look_up_every_key(&self) -> String {
        let look_up = |(position, Table { name, capacity, key, .. }): (usize, &Table)| {
            let key = match (*key)? {
                Type::Integer => format!("(mod((index({name}) + lusine.step), {}) * {KEY_STRIDE})", capacity + 1),
                _ => format!("{name}.key"),
            };
            Some(self.witness(&format!("{name}.seen"), &format!("{name}[{key}]"), Type::Relation(position)))
        };
        self.tables.iter().enumerate().filter_map(look_up).collect()
    }

    fn result_type(&self, table: usize) -> Type {
        use Type::{Bool, Float, Floats, Integer, Integers, Relation};
        self.one_of(&[Float, Float, Float, Float, Integer, Integer, Bool, Floats(2), Integers(2), Relation(table)])
    }

    /// An integer that differs with a fold's row, and with the row `outer`.
    fn of_both_rows(outer: &str) -> impl Fn(&Scope) -> Option<String> {
        move |scope| Some(format!("(index({}) + (3 * index({outer})))", scope.rows.last()?.name))
    }

    /// A few rows, each of which folds a long table.
    fn fold_for_each_row(&self, table: usize, scope: &Scope) -> Option<String> {
        let few = self.some_table(|few| few.capacity <= 300 && few.name != self.tables[table].name)?;
        let (ty, range) = (self.result_type(table), self.every_row(table, &self.rows_of(few, scope)?)?);
        let fold = self.fold_over(self.folding(ty, table)?, range, 0, &Self::of_both_rows(&self.tables[few].name));
        Some(self.witness(&format!("t{few}.seen"), &fold, ty))
    }

    /// A fold of `table` by `relation`, as a column of `target`.
    fn grouped(&self, ty: Type, [table, target]: [usize; 2], relation: &str, scope: &Scope) -> Option<String> {
        let group = self.tables[table].capacity.div_ceil(self.tables[target].capacity);
        let range =
            Range { clause: format!(" by {relation}"), scope: self.repeated(&self.rows_of(target, scope)?, group)? };
        let mut folding = self.folding(ty, table)?;
        if folding.function == "sum" && self.chance(25) && ty.element() == Type::Float {
            folding.function = "max";
        }
        Some(self.fold_over(folding, range, 0, &|_| None))
    }

    /// A relation from `table` to `target` whose groups differ greatly in size.
    fn skewed(&self, [table, target]: [usize; 2], changes: bool) -> String {
        let (rows, groups) = (self.tables[table].capacity, self.tables[target].capacity);
        let stream = if changes { "lusine.step".to_owned() } else { self.number(0..=9).to_string() };
        let (index, hash) = (format!("index(t{table})"), format!("hash(index(t{table}), {stream})"));
        let position = match self.number(0..=5) {
            // Half of the rows in the first group, a sixth in the next, and so on.
            0 | 1 => format!("(({groups} / (1 + ({hash} % {groups}))) - 1)"),
            2 => format!("((({hash} % 50) == 0) ? (({hash} / 50) % {}) : {})", groups + 1, groups - 1),
            3 => format!("({stream} % {groups})"),
            4 => {
                format!("(({index} + {stream}) / {})", self.one_of(&[16, 255, 256, 257, 4096, 4097]).max(rows / groups))
            }
            _ => format!("({hash} % {})", groups + 1),
        };
        // The last term keeps the relation one of this table's rows, even where all are in one group.
        format!("row(t{target}, ({position} + ({index} / {rows})))")
    }

    fn uneven_groups(&self, table: usize, scope: &Scope) -> Option<String> {
        let pair = [table, self.some_table(|target| target.name != self.tables[table].name)?];
        let relation = self.skewed(pair, self.chance(30));
        (0..self.number(1..=2))
            .map(|_| self.witnessed_groups(self.result_type(table), pair, &relation, scope))
            .collect()
    }

    fn witnessed_groups(&self, ty: Type, pair: [usize; 2], relation: &str, scope: &Scope) -> Option<String> {
        Some(self.witness(&format!("t{}.seen", pair[1]), &self.grouped(ty, pair, relation, scope)?, ty))
    }

    /// A field of `table` that is a relation to another table, and that table.
    fn relation_field(&self, table: usize) -> Option<(String, usize)> {
        self.any(self.tables[table].fields.iter().filter_map(|field| match field.ty {
            Type::Relation(target) if target != table => Some((format!("t{table}.{}", field.name), target)),
            _ => None,
        }))
    }

    /// `by` under `at`.
    fn groups_of_neighbours(&self, table: usize, scope: &Scope) -> Option<String> {
        let lattice = self.some_table(|lattice| lattice.axes > 0 && lattice.name != self.tables[table].name)?;
        let kept = self.relation_field(table).filter(|(_, target)| *target == lattice);
        let relation = kept.map_or_else(|| self.skewed([table, lattice], self.chance(50)), |(field, _)| field);
        let term = |_| {
            let ty = self.result_type(table);
            let fold = self.grouped(ty, [table, lattice], &relation, scope)?;
            let offsets = super::list(self.tables[lattice].axes, |_| self.one_of(&["-1", "0", "1", "2"]).to_owned());
            Some(self.witness(&format!("t{lattice}.seen"), &format!("at({fold}, {offsets})"), ty))
        };
        (0..self.number(1..=3)).map(term).collect()
    }

    /// Folds by a relation that every step assigns. Most need no order, and so no sort.
    fn changing_groups(&self, table: usize, scope: &Scope) -> Option<String> {
        let (field, target) = self.relation_field(table)?;
        self.spend(&self.rows_of(table, scope)?, 8);
        let fold = |_| {
            let ty = self.one_of(&[Type::Integer, Type::Integer, Type::Bool, Type::Relation(table), Type::Float]);
            self.witnessed_groups(ty, [table, target], &field, scope)
        };
        let folds: String = (0..self.number(1..=3)).map(fold).collect::<Option<_>>()?;
        let assignment = format!("{field} = {};\n", self.skewed([table, target], true));
        Some(if self.chance(70) { assignment + &folds } else { folds + &assignment })
    }

    /// A column that is quick to compute and is read only by groups, as a spring's pull is at its ends.
    fn sum_of_light_column(&self, table: usize, scope: &Scope) -> Option<String> {
        let (relation, target) = self.relation_field(table)?;
        let float = |table: usize| self.tables[table].fields.iter().find(|field| field.ty == Type::Float);
        let (pull, place) = (format!("t{table}.{}", float(table)?.name), &float(target)?.name);
        self.spend(&self.rows_of(table, scope)?, 8);
        Some(format!(
            "{pull} = (({relation} != none) ? ({relation}.{place} * 0.3) : 0.1) + float((index(t{table}) % 7));\n\
             t{target}.{place} = tame((sum({pull}) by {relation}));\n"
        ))
    }

    /// A point for each row that `row` names, of which a few may be `nan`, infinite or far off.
    fn points(&self, table: usize, axes: usize) -> impl Fn(&str) -> String {
        let every = (self.tables[table].capacity / LOST_POINTS).max(3) | 1;
        let lost = self.chance(60).then(|| self.one_of(&["nan", "nan", "infinity", "3e38", "(-1e12)", "2.2e9"]));
        let (stream, moves) = (self.number(0..=9), self.chance(50));
        move |row| {
            let stream = |axis| format!("({} + {})", stream + 10 * axis, if moves { "lusine.step" } else { "0" });
            let coordinate = |axis| match (format!("noise(index({row}), {})", stream(axis)), lost) {
                (near, Some(lost)) => {
                    format!("(((index({row}) % {every}) == {}) ? ({lost} * {near}) : {near})", axis % 2)
                }
                (near, None) => near,
            };
            format!("vector({})", super::list(axes, coordinate))
        }
    }

    /// A radius within which about `neighbours` of a table's points lie from each other.
    fn radius(&self, table: usize, axes: usize, neighbours: usize) -> String {
        let share = neighbours as f64 / self.tables[table].capacity as f64;
        let radius = format!("{:.5}", 3.9 * share.powf(1.0 / axes as f64));
        if self.chance(25) { format!("({radius} * (1.0 + (float((lusine.step % 2)) * 0.25)))") } else { radius }
    }

    /// A fold with a `within` clause, which looks at about three times as many points as it keeps.
    fn search(&self, ty: Type, table: usize, clause: String, neighbours: usize, scope: &Scope) -> Option<String> {
        let inside = self.repeated(scope, 3 * neighbours)?;
        self.spend(&inside, 4);
        Some(self.fold_over(self.folding(ty, table)?, Range { clause, scope: inside }, 0, &|_| None))
    }

    fn search_round_each_row(&self, table: usize, scope: &Scope) -> Option<String> {
        let (centres, axes) = (if self.chance(60) { table } else { self.some_table(|_| true)? }, self.number(1..=3));
        let (row, neighbours) = (self.name("r"), self.one_of(&[1, 1, 3, 10, 40]));
        let inside = self.row_scope(centres, &row, scope)?;
        self.spend(&inside, 30 * axes);
        let (points, radius) = (self.points(table, axes), self.radius(table, axes, neighbours));
        let clause = format!(" within({}, {}, {radius})", points(&format!("t{table}")), points(&row));
        let ty = self.result_type(table);
        let found = self.witness(&format!("{row}.seen"), &self.search(ty, table, clause, neighbours, &inside)?, ty);
        Some(format!("for ({row} in t{centres}) {{\n{found}}}\n"))
    }

    /// One search, whose value may be another round each point that it finds.
    fn search_round_one_point(&self, table: usize, scope: &Scope) -> Option<String> {
        let (axes, neighbours) = (self.number(1..=3), self.one_of(&[2, 10, 60]));
        let (points, name) = (self.points(table, axes), format!("t{table}"));
        self.spend(&self.rows_of(table, scope)?, 30 * axes);
        let within = |centre: String, neighbours| {
            format!(" within({}, {centre}, {})", points(&name), self.radius(table, axes, neighbours))
        };
        let inner = |scope: &Scope| {
            let outer = scope.rows.last().filter(|row| row.name != name)?;
            self.search(Type::Integer, table, within(points(&outer.name), 3), 3, scope)
        };
        // With a current row of the table around it, the fold names its own.
        let mut inside = self.repeated(scope, 3 * neighbours)?;
        inside.current.extend(self.chance(50).then_some(table));
        let (ty, clause) = (self.result_type(table), within(self.literal(Type::Floats(axes)), neighbours));
        let fold = self.fold_over(self.folding(ty, table)?, Range { clause, scope: inside }, 0, &inner);
        Some(self.witness("seen", &fold, ty))
    }

    /// A loop whose number of rounds only the device knows, as a solver's is.
    fn loop_of_passes(&self, table: usize, scope: &Scope) -> Option<String> {
        let (counter, rounds) = (self.name("i"), self.one_of(&[2, 3, 5, 9, 21]));
        let inside = Scope { nesting: MOST_NESTING, in_loop: true, ..self.repeated(scope, rounds)? };
        let inside = inside.with_local(&counter, Type::Integer, false);
        let range = self.every_row(table, &inside)?;
        let fold = self.fold_over(self.folding(Type::Float, table)?, range, 0, &|_| None);
        let goes_on = format!("((hash(bits({fold}), {counter}) % {rounds}) != 0)");
        let body = self.assign_column(&inside)? + &self.block(&inside, 0..=2);
        Some(match self.number(0..=2) {
            0 => format!(
                "integer {counter} = 0;\nwhile (({counter} < {rounds}) && {goes_on}) {{\n{counter}++;\n{body}}}\n"
            ),
            1 => format!(
                "for (integer {counter} = 0; {counter} < {rounds}; {counter}++) {{\n{body}if (!{goes_on}) {{\nbreak;\n}}\n}}\n"
            ),
            _ => {
                format!("for (integer {counter} = (lusine.step % 3); {counter} < {rounds}; {counter}++) {{\n{body}}}\n")
            }
        })
    }

    /// A row loop in which only some rows reach what `body` writes. It is told if none ever does.
    fn in_some_rows(&self, scope: &Scope, body: &dyn Fn(&str, &Scope, bool) -> Option<String>) -> Option<String> {
        let (table, row) = (self.some_table(|_| true)?, self.name("r"));
        let (inside, is_unreached) = (self.row_scope(table, &row, scope)?, self.chance(25));
        let condition = match self.number(0..=2) {
            _ if is_unreached => format!("(hash(index({row}), lusine.step) < 0)"),
            0 => format!("((index({row}) == 0) && ((lusine.step % 2) == 1))"),
            _ => format!("((hash(index({row}), lusine.step) % {}) == 0)", self.number(2..=40)),
        };
        let body = body(&format!("{row}.seen"), &inside, is_unreached)?;
        Some(format!("for ({row} in t{table}) {{\nif ({condition}) {{\n{body}}}\n}}\n"))
    }

    /// A loop that is the same for every row. One that no row reaches may be endless.
    fn uniform_loop_in_rows(&self, scope: &Scope) -> Option<String> {
        self.in_some_rows(scope, &|seen, inside, is_unreached| {
            let (total, counter, rounds) = (self.name("v"), self.name("i"), self.one_of(&[3, 12, 40]));
            let uniform = self.repeated(&Scope { runs: inside.runs.div_ceil(8), ..self.uniform(inside) }, rounds)?;
            let goes_on = match self.number(0..=1) {
                _ if is_unreached && self.chance(50) => format!("({total} < 1000.0)"),
                0 => format!("({counter} < {rounds})"),
                _ => format!("({counter} < ({rounds} - (lusine.step % 4)))"),
            };
            let [first, term] = [0, 1].map(|depth| self.expression(Type::Float, &uniform, depth));
            Some(format!(
                "float {total} = tame({first});\nfor (integer {counter} = 0; {goes_on}; {counter}++) {{\n\
                 {total} = tame((({total} * 1.1) + {term}));\n}}\n{}",
                self.witness(seen, &total, Type::Float)
            ))
        })
    }

    /// A fold that runs once for all rows, under a row's condition or inside another fold.
    fn uniform_fold_in_rows(&self, table: usize, scope: &Scope) -> Option<String> {
        let uniform = |ty, inside: &Scope| {
            let range = self.every_row(table, &Scope { runs: scope.runs, ..self.uniform(inside) })?;
            Some(self.fold_over(self.folding(ty, table)?, range, 0, &|_| None))
        };
        let ty = self.result_type(table);
        if self.chance(60) {
            return self.in_some_rows(scope, &|seen, inside, _| Some(self.witness(seen, &uniform(ty, inside)?, ty)));
        }
        let range = self.every_row(table, scope)?;
        let fold = self.fold_over(self.folding(ty, table)?, range, 0, &|inside| uniform(Type::Integer, inside));
        Some(self.witness("seen", &fold, ty))
    }
}
