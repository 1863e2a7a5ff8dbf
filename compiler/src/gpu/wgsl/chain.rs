//! Writes a chain of stencil passes. [`tile`](crate::gpu::tile) cuts the lattice, and [`march`](super::march) times the
//! stages, with an example. Each round that is written here goes:
//!
//! ```text
//! begin_round   takes the cell that was fetched earlier, starts another fetch, and reads what the neighbours shared
//! stage         once for each pass: runs its body on the windows, and stores the cell if it is the tile's own
//! end_round     shares this round's values, ages every window by one, and waits at a barrier
//! ```

use std::collections::BTreeSet;

use super::code::{Code, Faults};
use super::march::{March, Source, youngest};
use super::operations::Expressions;
use super::values::{from_word, to_word, type_of, value};
use crate::flow::{Binary, ColumnId, Each, Fold, Kind, Op, RUN, Statement, Value, definitions, visit};
use crate::gpu::piece::Chain;
use crate::gpu::tile::{Across, Tiling, exchange_words};
use crate::program::{Axis, Boundary};

/// The cell that the coordinate `place` stands for. Past a fixed edge, where nothing that it holds is used, it is any.
fn resolved(axis: Axis, place: &str) -> String {
    let cell = axis.land(&mut Expressions, place.to_owned());
    if axis.has(Boundary::Fixed) { format!("clamp({cell}, 0i, {}i)", axis.size - 1) } else { cell }
}

fn side(across: [i32; 2]) -> String {
    format!("{}_{}", across[0], across[1]).replace('-', "m")
}

fn window((version, across): Source, age: u32) -> String {
    format!("w{version}_{}_{age}", side(across))
}

/// The names in `pass` that say whether a cell nearby lies past a `fixed` edge.
fn edge_tests(pass: &Each) -> Vec<Value> {
    let (mut tests, definitions) = (Vec::new(), definitions(&pass.body));
    visit(&pass.body, &mut |statement| {
        if let Statement::Let(name, Op::Binary(Binary::Less, cell, Value::ZERO)) = statement
            && definitions.get(cell).is_some_and(|op| pass.near_offset(op).is_some())
        {
            tests.push(*name);
        }
    });
    tests
}

impl Code<'_, '_, '_> {
    pub fn chain(&mut self, chain: &Chain) {
        let march = March::new(chain);
        self.place_thread(&march);
        let totals: Vec<Vec<String>> = march.folds().map(|(fold, _)| self.totals(fold)).collect();
        self.open_windows(&march);
        if let Some(condition) = march.interior_condition() {
            line!(self, "if ({condition}) {{");
            self.rounds(&March { interior: true, ..march.clone() }, &totals);
            self.line("} else {");
            self.rounds(&march, &totals);
            self.line("}");
        } else {
            self.rounds(&march, &totals);
        }
        for (((fold, _), totals), columns) in march.folds().zip(&totals).zip(&chain.partials) {
            if !fold.is_ordered() {
                self.fold_workgroup(fold, chain.tiling.threads(), totals, columns);
            }
        }
    }

    fn rounds(&mut self, march: &March, totals: &[Vec<String>]) {
        let ramp = march.ramp();
        line!(self, "var ahead = first - {ramp}i;");
        let turns = march.turns();
        (0..turns).for_each(|turn| self.fetch(march, turn));
        let sums = u32::from(march.folds().any(|(fold, _)| fold.is_ordered()));
        open_for!(self, "var block = first - {ramp}i; block < end + {}i; block += {turns}i", march.last_lag() + sums);
        // Several rounds are written out, so that each knows which registers and which half of memory are its own.
        for turn in 0..turns {
            self.line("{");
            let [now, before] = [turn, turn + 1].map(|turn| turn % march.halves());
            line!(self, "let here = block + {turn}i; let now = {now}u; let before = {before}u;");
            self.begin_round(march, turn);
            let mut remaining = totals.iter().enumerate();
            for (position, pass) in march.chain.passes.iter().enumerate() {
                self.stage(march, position, pass, remaining.by_ref().take(pass.folds.len()).collect());
            }
            self.end_round(march);
            self.line("}");
        }
        self.line("}");
    }

    /// Names the thread's cell across the march, whether it is the tile's own, and the tile's `first` and `end`.
    fn place_thread(&mut self, march: &March) {
        let Tiling { across: [x, y], march: along, length, .. } = march.tiling;
        line!(self, "let first = i32(group / {}u * {length}u);", march.tiling.side_by_side());
        line!(self, "let end = min(first + {length}i, {}i);", along.size);
        if march.is_linear() {
            return line!(
                self,
                "let own = lane - {}u < {}u; let across = 0i; let section = 1i;",
                x.halo.below,
                x.inside
            );
        }
        line!(self, "let tile0 = group % {}u; let tile1 = group / {0}u % {}u;", x.tiles(), y.tiles());
        line!(self, "let lane0 = lane % {}u; let lane1 = lane / {0}u;", x.threads);
        for (n, Across { axis, halo, inside, .. }) in march.tiling.across.into_iter().enumerate() {
            line!(self, "let place{n} = i32(tile{n} * {inside}u + lane{n}) - {}i;", halo.below);
            line!(self, "let cell{n} = {};", resolved(axis, &format!("place{n}")));
            line!(self, "let own{n} = (lane{n} - {}u < {inside}u) & (place{n} < {}i);", halo.below, axis.size);
        }
        line!(
            self,
            "let own = own0 & own1; let across = cell0 + cell1 * {}i; let section = {}i;",
            x.axis.size,
            x.axis.size * y.axis.size
        );
        let sides: BTreeSet<[i32; 2]> =
            march.windows.keys().map(|(_, across)| *across).filter(|across| *across != [0; 2]).collect();
        for across in sides {
            line!(self, "let beside{} = {};", side(across), march.beside(across, ["cell0", "cell1"]));
        }
    }

    fn kind_of(&self, march: &March, version: usize) -> Kind {
        self.module.flow.columns[march.tiling.stencil.versions[version].column].kind
    }

    fn open_windows(&mut self, march: &March) {
        for (&source, &oldest) in &march.windows {
            for age in youngest(source) + 1..=oldest {
                line!(self, "var {}: {};", window(source, age), type_of(self.kind_of(march, source.0)));
            }
        }
        for turn in 0..march.turns() {
            line!(self, "var along_ahead{turn}: i32; var mirror_ahead{turn}: u32;");
            march.loaded().into_iter().for_each(|version| line!(self, "var fetched{version}_{turn}: u32;"));
        }
        (1..=march.last_lag()).for_each(|age| line!(self, "var along{age} = 0i;"));
        self.line("var mirrors = 0u;");
    }

    /// Starts to load the cell `ahead`, which the next round at this `turn` takes.
    fn fetch(&mut self, march: &March, turn: u32) {
        let (axis, place) = match march.is_linear() {
            true => (march.tiling.across[0].axis, march.place_in("ahead")),
            false => (march.tiling.march, "ahead".to_owned()),
        };
        line!(self, "along_ahead{turn} = {place}; mirror_ahead{turn} = 0u;");
        if !march.interior {
            line!(self, "if (u32({place}) >= {}u) {{", axis.size);
            line!(self, "along_ahead{turn} = {};", resolved(axis, &place));
            if march.meets_wall() {
                line!(self, "mirror_ahead{turn} = u32({});", axis.is_mirrored(&mut Expressions, place));
            }
            self.line("}");
        } else if march.tiling.cut != [false; 2] {
            line!(self, "along_ahead{turn} = clamp({place}, 0i, {}i);", axis.size - 1);
        }
        for version in march.loaded() {
            let (column, cell) =
                (march.tiling.stencil.versions[version].column, format!("u32(across + along_ahead{turn} * section)"));
            line!(self, "fetched{version}_{turn} = {};", self.module.word(column, &cell, false));
        }
        self.line("ahead++;");
    }

    fn begin_round(&mut self, march: &March, turn: u32) {
        line!(self, "let along0 = along_ahead{turn};");
        if march.meets_wall() {
            line!(self, "mirrors = (mirrors << 1u) | mirror_ahead{turn};");
        }
        for version in march.loaded() {
            line!(
                self,
                "let {} = {};",
                window((version, [0; 2]), 0),
                from_word(self.kind_of(march, version), &format!("fetched{version}_{turn}"))
            );
        }
        self.fetch(march, turn);
        for &(version, across) in march.windows.keys().filter(|(_, across)| *across != [0; 2]) {
            let lane = match march.is_linear() {
                true => march.beside(across, [&format!("along{}", march.lag_of(version) + 1), "0"]),
                false => format!("beside{}", side(across)),
            };
            let word = format!("shared{version}[before * {}u + {lane}]", march.tiling.threads());
            line!(self, "let {} = {};", window((version, across), 1), from_word(self.kind_of(march, version), &word));
        }
        for (position, (fold, lag)) in march.folds().enumerate().filter(|(_, (fold, _))| fold.is_ordered()) {
            self.add_runs(march, position, fold, lag);
        }
        if !march.tiling.double_buffered {
            self.barrier();
        }
    }

    fn stage(&mut self, march: &March, position: usize, pass: &Each, folds: Vec<(usize, &Vec<String>)>) {
        let (stencil, lag) = (&march.tiling.stencil, march.lags[position]);
        for read in &stencil.stages[position].readings {
            let [direct, mirrored] = march.ages(read, lag).map(|age| window(march.source(read), age));
            let either = format!("select({direct}, {mirrored}, (mirrors & {}u) != 0u)", 1u32 << lag);
            self.provided.insert(read.name, if direct == mirrored { direct } else { either });
        }
        let across = ["cell0", "cell1"].into_iter().take(stencil.march.unwrap_or(0)).map(String::from);
        self.cells.insert(pass.row, across.chain([format!("along{lag}")]).collect());
        self.define(pass.row, &format!("across + along{lag} * section"), true);
        for test in edge_tests(pass) {
            match march.interior {
                true => self.provided.insert(test, "false".into()),
                false => self.provided.remove(&test),
            };
        }
        self.body(&pass.body, Faults::Kept);
        let (gives, level) = (self.temporary("gives"), format!("here - {lag}i"));
        let (cell, exists) = match march.is_linear() {
            true => (
                march.place_in(&level),
                format!("({} < {}i)", march.place_in(&level), march.tiling.across[0].axis.size),
            ),
            false => (format!("across + ({level}) * section"), "true".to_owned()),
        };
        line!(self, "let {gives} = own & (u32({level} - first) < u32(end - first)) & {exists};");
        for (number, version) in stencil.versions.iter().enumerate() {
            let Some((_, stored)) = version.source.filter(|(stage, _)| *stage == position) else { continue };
            line!(self, "let {} = {};", window((number, [0; 2]), 0), value(stored));
            if stencil.latest(version.column) == Some(number) {
                let cell = format!("u32({cell})");
                line!(
                    self,
                    "if ({gives}) {{ {} }}",
                    self.store(march.chain.back_buffers[&version.column], &cell, &value(stored))
                );
            }
        }
        for (fold, (number, totals)) in pass.folds.iter().zip(folds) {
            let kept = |term| format!("select({}, {term}, {gives})", value(fold.identity()));
            let values: Vec<String> = self.terms(fold).into_iter().map(kept).collect();
            if fold.is_ordered() {
                let (half, place) = (
                    exchange_words(march.tiling.threads()),
                    format!("((lane - {}u) % {}u)", march.tiling.across[0].halo.below, march.tiling.threads()),
                );
                for (word, term) in (0..).zip(values) {
                    let start = if word == 0 { String::new() } else { format!("{}u + ", march.halves() * half) };
                    line!(
                        self,
                        "terms{number}[{start}now * {half}u + {place} + {place} / {RUN}u] = bitcast<u32>({term});"
                    );
                }
            } else {
                self.combine(fold, totals, &values);
            }
        }
    }

    /// Has a few threads add the runs of 16 that a stage gave in the last round.
    fn add_runs(&mut self, march: &March, number: usize, fold: &Fold, lag: u32) {
        let ([x, y], threads) = (march.tiling.across, march.tiling.threads());
        let (runs, line) = (x.inside / RUN, x.axis.size.div_ceil(RUN));
        let apart = march.halves() * exchange_words(threads);
        self.module.reserve(&format!("terms{number}"), fold.ordered_words() * apart);
        self.line("{");
        line!(self, "let task = (lane + {}u) % {threads}u; let level = here - {}i;", 32 * number, lag + 1);
        let [tile0, tile1, plane] =
            if march.is_linear() { ["u32(level)", "0u", "0u"] } else { ["tile0", "tile1", "u32(level)"] };
        line!(
            self,
            "let run = {tile0} * {runs}u + task % {runs}u; let line = {tile1} * {}u + task / {runs}u;",
            y.inside
        );
        let wanted = format!("(task < {}u) & (run < {line}u) & (line < {}u)", runs * y.inside, y.axis.size);
        line!(self, "if ({wanted} & (level >= first) & (level < end)) {{");
        let run = format!("((task / {runs}u + {}u) * {}u + task % {runs}u)", y.halo.below, x.threads / RUN);
        let from = format!("before * {}u + {run} * {}u", exchange_words(threads), RUN + 1);
        let totals = self.fold_run(fold, &format!("terms{number}"), &from, RUN, apart);
        let entry = format!("(run + {line}u * (line + {}u * {plane}))", y.axis.size);
        let position = march.chain.layout.map_or(entry.clone(), |level| super::scalars::place_of(level, &entry));
        self.store_totals(&march.chain.partials[number], &position, &totals);
        self.line("}");
        self.line("}");
    }

    fn end_round(&mut self, march: &March) {
        let threads = march.tiling.threads();
        for version in march.tiling.stencil.shared() {
            self.module.reserve(&format!("shared{version}"), march.halves() * threads);
            let word = to_word(self.kind_of(march, version), &window((version, [0; 2]), 0));
            line!(self, "shared{version}[now * {threads}u + lane] = {word};");
        }
        for (&source, &oldest) in &march.windows {
            (youngest(source)..oldest)
                .rev()
                .for_each(|age| line!(self, "{} = {};", window(source, age + 1), window(source, age)));
        }
        (0..march.last_lag()).rev().for_each(|age| line!(self, "along{} = along{age};", age + 1));
        self.barrier();
    }

    /// Folds every thread's `totals`, in any order, into the workgroup's entry of `columns`.
    fn fold_workgroup(&mut self, fold: &Fold, threads: u32, totals: &[String], columns: &[ColumnId]) {
        self.module.reserve("pool", 2 * threads);
        let kind = fold.values[0].kind();
        let mut count = threads;
        while count > 1 {
            let length = count.min(RUN);
            line!(self, "if (lane < {count}u) {{");
            (0..)
                .zip(totals)
                .for_each(|(word, total)| line!(self, "pool[{}u + lane] = {};", word * threads, to_word(kind, total)));
            self.line("}");
            self.barrier();
            count /= length;
            line!(self, "if (lane < {count}u) {{");
            let folded = self.fold_run(fold, "pool", &format!("lane * {length}u"), length, threads);
            totals.iter().zip(folded).for_each(|(total, folded)| line!(self, "{total} = {folded};"));
            self.line("}");
            self.barrier();
        }
        self.line("if (lane == 0u) {");
        self.store_totals(columns, "group", totals);
        self.line("}");
    }
}
