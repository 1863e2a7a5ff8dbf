//! A fold that one thread runs, in runs of 16 rows.
//!
//! A long fold with a light body takes several rows at a time, with no branch between them, so that their loads and
//! quotients overlap; should a quotient be in doubt, the rest of the run is done again, a row at a time. Where every
//! thread of a workgroup folds the same table, they load its rows together, 256 at a time.

use super::Helper;
use super::code::{Code, Faults};
use super::values::{from_word, value};
use crate::flow::{Binary, ColumnId, Each, Fold, Kind, Op, RUN, Statement, Value, size, visit};
use crate::gpu::piece::{LANES, Rows};

/// A fold of at least this many rows is worth a longer shader.
const FEWEST_LONG_ROWS: u32 = 1024;
const MOST_LIGHT_STATEMENTS: usize = 80;
const MOST_STAGED_COLUMNS: usize = 8;
/// Staged rows lie in arrays of this many, so that rows taken together share one check of their index.
const STAGED_TOGETHER: u32 = 8;

/// For each of some sums, a variable for each of its words.
type Sums = Vec<Vec<String>>;

fn names(values: &[Value]) -> Vec<String> {
    values.iter().map(|name| value(*name)).collect()
}

/// Whether the rows of `pass` each fold a long table, whatever they hold, and so may load it together.
pub fn folds_together(Rows { each: pass, diverges_deeply, .. }: &Rows) -> bool {
    let long = |statement: &Statement| matches!(statement, Statement::Fold(each) if is_long_table(each));
    pass.table.is_some()
        && pass.through.is_none()
        && pass.body.iter().any(long)
        && !pass.holds(Statement::is_while)
        && !diverges_deeply
}

/// The rows of the folds by which the rows of `pass` share out a table of up to three times as many, as in a mesh.
pub fn short_groups(pass: &Each) -> Vec<Value> {
    let is_short =
        |each: &Each| each.table.is_none() && !each.dense && each.most > pass.most && each.most / 3 <= pass.most;
    let row = |statement: &Statement| match statement {
        Statement::Fold(each) if is_short(each) => Some(each.row),
        _ => None,
    };
    pass.body.iter().filter_map(row).collect()
}

fn is_long_table(each: &Each) -> bool {
    each.table.is_some() && each.most >= FEWEST_LONG_ROWS
}

fn is_long_and_light(each: &Each) -> bool {
    let heavy =
        |inner: &Statement| matches!(inner, Statement::Fold(_) | Statement::Loop(_) | Statement::Let(_, Op::Call(..)));
    (each.most >= FEWEST_LONG_ROWS || (each.dense && each.most >= RUN))
        && size(&each.body) <= MOST_LIGHT_STATEMENTS
        && !each.holds(heavy)
}

/// What the rows of one run are folded with.
struct Run<'e> {
    each: &'e Each,
    /// The variables that each fold adds its rows to.
    totals: Vec<Vec<String>>,
    staged: Vec<ColumnId>,
    /// Whether it is a group that usually has fewer than four rows.
    is_short: bool,
}

impl Run<'_> {
    /// Loads from workgroup memory take few registers, which leaves room for more rows.
    fn rows_at_once(&self) -> u32 {
        match self.staged.is_empty() || size(&self.each.body) > MOST_LIGHT_STATEMENTS / 2 {
            true if self.is_short => 2,
            true => 4,
            false => STAGED_TOGETHER,
        }
    }
}

impl Code<'_, '_, '_> {
    /// Its results are variables already.
    pub fn fold(&mut self, each: &Each) {
        let [first, limit] = ["first", "limit"].map(|stem| self.temporary(stem));
        let (mut from, staged) = (value(each.from), self.stage_columns(each));
        // NVIDIA's compiler (driver 580) can crash on short loops that it sees start from the counter of an outer one.
        if each.dense && each.from.constant().is_none() && !self.varies(each.from) {
            from = format!("({from} | i32(branch_zero))");
        }
        let to = if staged.is_empty() {
            value(each.to)
        } else {
            format!("i32({})", self.module.agree(&format!("u32({})", value(each.to))))
        };
        line!(self, "let {limit} = {to};");
        for fold in &each.folds {
            names(&fold.results).iter().for_each(|result| line!(self, "{result} = {};", value(fold.identity())));
        }
        let totals = each.folds.iter().map(|fold| names(&fold.results)).collect();
        let mut run = Run { each, totals, staged, is_short: self.short_groups.contains(&each.row) };
        let sums: Vec<&Fold> = each.folds.iter().filter(|fold| fold.is_ordered() && each.most > RUN).collect();
        if sums.is_empty() && run.staged.is_empty() {
            return self.run(&run, &from, &limit);
        }
        // Level n holds the total of the runs of 16^n rows so far in the run above. The results are level 1.
        let mut levels: Vec<Sums> = vec![sums.iter().map(|sum| names(&sum.results)).collect()];
        for _ in 1..(each.most - 1).ilog(RUN) {
            levels.push(sums.iter().map(|sum| self.totals(sum)).collect());
        }
        // Where the order is free, a run is all the rows that are loaded together.
        let length = if self.exact || run.staged.is_empty() { RUN } else { LANES };
        open_for!(self, "var {first} = {from}; {first} < {limit}; {first} += {length}i");
        self.load_together(&run.staged, &first);
        let mut runs = Vec::new();
        for (fold, totals) in each.folds.iter().zip(&mut run.totals).filter(|(fold, _)| fold.is_ordered()) {
            *totals = self.totals(fold);
            runs.push(totals.clone());
        }
        self.run(&run, &first, &format!("{first} + min({limit} - {first}, {length}i)"));
        self.carry(&runs, &levels[0]);
        self.carry_full_levels(&levels, &format!("({first} + {length}i - {from})"));
        self.line("}");
        if let [lowest, .., highest] = &levels[..] {
            line!(self, "if ({limit} - {from} > {}i) {{", RUN * RUN - length);
            levels.windows(2).for_each(|pair| self.carry(&pair[0], &pair[1]));
            lowest.concat().iter().zip(highest.concat()).for_each(|(result, total)| line!(self, "{result} = {total};"));
            self.line("}");
        }
    }

    /// The columns that the workgroup loads together for `each`, if it does.
    fn stage_columns(&mut self, each: &Each) -> Vec<ColumnId> {
        let mut columns = Vec::new();
        if self.together == Some(self.depth) && is_long_table(each) {
            visit(&each.body, &mut |statement| {
                let &Statement::Let(name, Op::Load(column, position)) = statement else { return };
                let place = columns.iter().position(|staged| *staged == column).unwrap_or(columns.len());
                if position == each.row && place < MOST_STAGED_COLUMNS {
                    columns.extend((place == columns.len()).then_some(column));
                    self.provided.insert(name, from_word(name.kind(), &format!("words{}[{}]", place / 4, place % 4)));
                }
            });
        }
        columns
    }

    fn load_together(&mut self, columns: &[ColumnId], first: &str) {
        if columns.is_empty() {
            return;
        }
        self.module.helpers.insert(Helper::Staged);
        line!(self, "if (({first} & {}i) == 0i) {{", LANES - 1);
        self.barrier();
        for (group, columns) in (0..).zip(columns.chunks(4)) {
            let mut words: Vec<String> = columns
                .iter()
                .map(|column| self.module.word(*column, &format!("u32({first}) + lane"), false))
                .collect();
            words.resize(4, "0u".into());
            let place = format!("staged[({}u + lane) / {STAGED_TOGETHER}u][lane % {STAGED_TOGETHER}u]", group * LANES);
            line!(self, "{place} = vec4<u32>({});", words.join(", "));
        }
        self.barrier();
        self.line("}");
    }

    /// Folds the rows from `first` up to `end`, plainly from left to right.
    fn run(&mut self, run: &Run, first: &str, end: &str) {
        let [at, past] = ["at", "past"].map(|stem| self.temporary(stem));
        line!(self, "var {at} = {first}; let {past} = {end};");
        // A fault that is reported at once could not be undone.
        if is_long_and_light(run.each)
            && self.faults != Faults::Reported
            && !self.module.target.emulates_doubles_in(run.each)
        {
            open_for!(self, "; {past} - {at} >= {0}i; {at} += {0}i", run.rows_at_once());
            self.guess_rows(run, &at);
            self.line("}");
        }
        open_for!(self, "; {at} < {past}; {at}++");
        self.fold_row(run, &at, 0, &format!("u32({at}) % {STAGED_TOGETHER}u"));
        self.line("}");
    }

    /// Folds a few rows from `at`, or if it is unsure of them, undoes that and leaves the loop.
    fn guess_rows(&mut self, run: &Run, at: &str) {
        let sites = self.fault_registers(&run.each.body).into_iter().map(|register| format!("site{}", register.0));
        let changed: Vec<String> = run.totals.iter().flatten().cloned().chain(sites).collect();
        self.line("var sure = true;");
        changed.iter().for_each(|variable| line!(self, "let former_{variable} = {variable};"));
        self.guessing = true;
        for turn in 0..run.rows_at_once() {
            self.line("{");
            let place = format!("(u32({at}) & {}u) + {turn}u", STAGED_TOGETHER - run.rows_at_once());
            let place = if run.rows_at_once() == STAGED_TOGETHER { format!("{turn}u") } else { place };
            self.fold_row(run, at, turn, &place);
            self.line("}");
        }
        self.guessing = false;
        self.line("if (!sure) {");
        changed.iter().for_each(|variable| line!(self, "{variable} = former_{variable};"));
        self.line("break;");
        self.line("}");
    }

    /// Folds the row `turn` after `at`. If it is staged, it is at `place` in the array that holds `at`.
    fn fold_row(&mut self, Run { each, totals, staged, .. }: &Run, at: &str, turn: u32, place: &str) {
        self.define(each.row, &format!("{at} + {turn}i"), self.varies(each.from));
        for group in 0..staged.len().div_ceil(4) as u32 {
            line!(
                self,
                "let words{group} = staged[({}u + u32({at}) % {LANES}u) / {STAGED_TOGETHER}u][{place}];",
                group * LANES
            );
        }
        self.statements(&each.body);
        each.folds.iter().zip(totals).for_each(|(fold, totals)| self.combine(fold, totals, &self.terms(fold)));
    }

    /// Adds each of `lower` to its total in `upper`, and starts it afresh.
    fn carry(&mut self, lower: &Sums, upper: &Sums) {
        for (lower, upper) in lower.iter().zip(upper) {
            if let ([lower], [upper]) = (&lower[..], &upper[..]) {
                line!(
                    self,
                    "{upper} = {}; {lower} = opaque_to_branch(0u);",
                    self.binary(Binary::Add, Kind::Float, upper, lower)
                );
            } else {
                self.add_double(upper, lower);
                line!(self, "{} = 0i; {} = 0i;", lower[0], lower[1]);
            }
        }
    }

    fn carry_full_levels(&mut self, levels: &[Sums], done: &str) {
        if levels.len() > 1 {
            line!(self, "if (({done} & {}i) == 0i) {{", RUN * RUN - 1);
            for (pair, level) in levels.windows(2).zip(2..) {
                line!(self, "if (({done} & {}i) == 0i) {{", RUN.pow(level) - 1);
                self.carry(&pair[0], &pair[1]);
                self.line("}");
            }
            self.line("}");
        }
    }
}
