//! A chain of stencil passes, marching through one tile. `tile.rs` describes the method.
//!
//! In each round a thread loads one more cell, and each stage gives the cell that is its *lag* behind that. A *window*
//! is a run of variables that holds one value as it was in each of the last few rounds. A thread whose cell lies past a
//! wall stands for the mirror image, and so takes its offsets the other way round: it then repeats the very operations
//! of the cell that it mirrors.

use std::collections::{BTreeMap, BTreeSet};

use super::code::{Code, Faults};
use super::operations::{from_word, resolved, to_word, type_of, value};
use crate::flow::{Each, Fold, Kind};
use crate::gpu::piece::Chain;
use crate::gpu::reduce::RUN;
use crate::gpu::tile::{Tiling, exchange_words};
use crate::optimise::Reading;
use crate::program::Boundary;

/// A version of a column, as the thread at this offset across has it.
type Source = (usize, [i32; 2]);

#[derive(Clone)]
struct March<'p> {
    chain: &'p Chain,
    tiling: &'p Tiling,
    /// The position of the axis along which it marches.
    along: usize,
    /// Whether every cell that it loads lies inside the lattice, along that axis.
    inland: bool,
    lags: Vec<u32>,
    /// The oldest age at which each source is read.
    windows: BTreeMap<Source, u32>,
}

impl<'p> March<'p> {
    fn new(chain: &'p Chain, dimensions: usize) -> Self {
        let mut march = March {
            chain,
            tiling: &chain.tiling,
            along: dimensions - 1,
            inland: false,
            lags: vec![],
            windows: BTreeMap::new(),
        };
        for stage in &chain.tiling.stencil.stages {
            // What another thread gives in one round can be read in the next.
            let wait =
                |read: &Reading| read.offset[march.along].unsigned_abs() + u32::from(march.source(read).1 != [0; 2]);
            let lag = stage.readings.iter().map(|read| march.lag_of(read.version) + wait(read)).max().unwrap_or(0);
            march.lags.push(lag);
            for read in &stage.readings {
                let (source, oldest) = (march.source(read), march.ages(read, lag).into_iter().max().unwrap_or(0));
                march.windows.entry(source).and_modify(|age| *age = oldest.max(*age)).or_insert(oldest);
            }
        }
        march
    }

    fn source(&self, read: &Reading) -> Source {
        (read.version, [read.offset[0], if self.along == 2 { read.offset[1] } else { 0 }])
    }

    fn lag_of(&self, version: usize) -> u32 {
        self.tiling.stencil.versions[version].source.map_or(0, |(stage, _)| self.lags[stage])
    }

    /// How many rounds ago the value that a stage reads was given: as a rule, and in a mirror.
    fn ages(&self, read: &Reading, lag: u32) -> [u32; 2] {
        let (level, ahead) = (lag - self.lag_of(read.version), read.offset[self.along]);
        let mirrored = if self.meets_wall() { -ahead } else { ahead };
        [ahead, mirrored].map(|ahead| level.wrapping_add_signed(-ahead))
    }

    fn meets_wall(&self) -> bool {
        !self.inland && self.tiling.march.boundary == Boundary::Wall
    }

    /// How many rounds ahead cells are loaded. A wide workgroup has the device to itself, so nothing else hides its waits.
    fn turns(&self) -> u32 {
        if self.tiling.threads() > 512 { 4 } else { 2 }
    }

    fn last_lag(&self) -> u32 {
        self.lags.iter().copied().max().unwrap_or(0)
    }

    /// The versions that other threads read.
    fn shared(&self) -> BTreeSet<usize> {
        self.windows.keys().filter(|(_, across)| *across != [0; 2]).map(|(version, _)| *version).collect()
    }

    /// The versions that come from memory and are read.
    fn loaded(&self) -> BTreeSet<usize> {
        let versions = self.windows.keys().map(|(version, _)| *version);
        versions.filter(|version| self.tiling.stencil.versions[*version].source.is_none()).collect()
    }

    /// Each fold, with its stage's lag.
    fn folds(&self) -> impl Iterator<Item = (&'p Fold, u32)> {
        self.chain.passes.iter().zip(&self.lags).flat_map(|(pass, lag)| pass.folds.iter().map(|fold| (fold, *lag)))
    }
}

fn side(across: [i32; 2]) -> String {
    format!("{}_{}", across[0], across[1]).replace('-', "m")
}

fn window((version, across): Source, age: u32) -> String {
    format!("w{version}_{}_{age}", side(across))
}

/// The age at which a source is first at hand.
fn youngest((_, across): Source) -> u32 {
    u32::from(across != [0; 2])
}

impl Code<'_, '_, '_> {
    pub fn chain(&mut self, chain: &Chain) {
        let table = chain.passes[0].table.expect("a chain is over a lattice");
        let march = March::new(chain, self.module.flow.tables[table].axes.len());
        self.place_thread(&march);
        let totals: Vec<Vec<String>> = march.folds().map(|(fold, _)| self.totals(fold)).collect();
        self.open_windows(&march);
        // In three dimensions a round is short, so it shows that most tiles have no edge to look out for.
        if march.along == 2 {
            let (ramp, beyond) = (chain.tiling.stencil.halo[2], march.last_lag() + 2 * march.turns());
            line!(self, "if (first >= {ramp}i && end + {beyond}i <= {}i) {{", chain.tiling.march.size);
            self.rounds(&March { inland: true, ..march.clone() }, &totals);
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
        let ramp = march.tiling.stencil.halo[march.along];
        line!(self, "var ahead = first - {ramp}i;");
        let turns = march.turns();
        (0..turns).for_each(|turn| self.fetch(march, turn));
        let sums = u32::from(march.folds().any(|(fold, _)| fold.is_ordered()));
        line!(
            self,
            "for (var block = first - {ramp}i; block < end + {}i; block += {turns}i) {{",
            march.last_lag() + sums
        );
        // Several rounds are written out, so that each knows which registers and which half of memory are its own.
        for turn in 0..turns {
            self.line("{");
            line!(self, "let here = block + {turn}i; let now = {}u; let before = {}u;", turn % 2, 1 - turn % 2);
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
        line!(self, "let tile0 = group % {}u; let tile1 = group / {0}u % {}u;", x.tiles(), y.tiles());
        line!(self, "let first = i32(group / {}u * {length}u);", x.tiles() * y.tiles());
        line!(self, "let end = min(first + {length}i, {}i);", along.size);
        line!(self, "let lane0 = lane % {}u; let lane1 = lane / {0}u;", x.threads);
        for (n, across) in [x, y].into_iter().enumerate() {
            line!(self, "let place{n} = i32(tile{n} * {}u + lane{n}) - {}i;", across.inside, across.halo);
            line!(self, "let cell{n} = {};", resolved(across.axis, &format!("place{n}")));
            line!(
                self,
                "let own{n} = (lane{n} - {}u < {}u) & (place{n} < {}i);",
                across.halo,
                across.inside,
                across.axis.size
            );
            let mirrored = (across.axis.boundary == Boundary::Wall)
                .then(|| format!("is_mirrored(place{n}, {}u)", across.axis.size));
            line!(self, "let way{n} = select(1i, -1i, {});", mirrored.as_deref().unwrap_or("false"));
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
            let lane = format!("i32(lane) + way0 * ({}) + way1 * ({})", across[0], across[1] * x.threads as i32);
            line!(self, "let beside{} = u32(clamp({lane}, 0i, {}i));", side(across), march.tiling.threads() - 1);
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
        let axis = march.tiling.march;
        line!(self, "along_ahead{turn} = ahead; mirror_ahead{turn} = 0u;");
        if !march.inland {
            line!(self, "if (u32(ahead) >= {}u) {{", axis.size);
            line!(self, "along_ahead{turn} = {};", resolved(axis, "ahead"));
            line!(self, "mirror_ahead{turn} = u32(is_mirrored(ahead, {}u));", axis.size);
            self.line("}");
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
            let word = format!("shared{version}[before * {}u + beside{}]", march.tiling.threads(), side(across));
            line!(self, "let {} = {};", window((version, across), 1), from_word(self.kind_of(march, version), &word));
        }
        for (position, (fold, lag)) in march.folds().enumerate().filter(|(_, (fold, _))| fold.is_ordered()) {
            self.add_runs(march, position, fold, lag);
        }
    }

    fn stage(&mut self, march: &March, position: usize, pass: &Each, folds: Vec<(usize, &Vec<String>)>) {
        let (stencil, lag) = (&march.tiling.stencil, march.lags[position]);
        for read in &stencil.stages[position].readings {
            let [direct, mirrored] = march.ages(read, lag).map(|age| window(march.source(read), age));
            let either = format!("select({direct}, {mirrored}, (mirrors & {}u) != 0u)", 1u32 << lag);
            self.provided.insert(read.name, if direct == mirrored { direct } else { either });
        }
        let across = ["cell0", "cell1"].into_iter().take(march.along).map(String::from);
        self.cells.insert(pass.row, across.chain([format!("along{lag}")]).collect());
        self.define(pass.row, &format!("across + along{lag} * section"), true);
        self.body(&pass.body, Faults::Kept);
        let gives = self.temporary("gives");
        line!(self, "let {gives} = own & (u32(here - {lag}i - first) < u32(end - first));");
        for (number, version) in stencil.versions.iter().enumerate() {
            let Some((_, stored)) = version.source.filter(|(stage, _)| *stage == position) else { continue };
            line!(self, "let {} = {};", window((number, [0; 2]), 0), value(stored));
            if stencil.latest(version.column) == Some(number) {
                let cell = format!("u32(across + (here - {lag}i) * section)");
                line!(
                    self,
                    "if ({gives}) {{ {} }}",
                    self.store(march.chain.seconds[&version.column], &cell, &value(stored))
                );
            }
        }
        for (fold, (number, totals)) in pass.folds.iter().zip(folds) {
            let kept = |folded: &_| format!("select({}, {}, {gives})", value(fold.identity()), value(*folded));
            let values: Vec<String> = fold.values.iter().map(kept).collect();
            if fold.is_ordered() {
                let (half, place) = (
                    exchange_words(march.tiling.threads()) / 2,
                    format!("((lane - {}u) % {}u)", march.tiling.across[0].halo, march.tiling.threads()),
                );
                line!(self, "terms{number}[now * {half}u + {place} + {place} / {RUN}u] = bitcast<u32>({});", values[0]);
            } else {
                self.combine(fold, totals, &values);
            }
        }
    }

    /// Has a few threads add the runs of 16 that a stage gave in the last round.
    fn add_runs(&mut self, march: &March, number: usize, fold: &Fold, lag: u32) {
        let ([x, y], threads) = (march.tiling.across, march.tiling.threads());
        let (runs, line) = (x.inside / RUN, x.axis.size.div_ceil(RUN));
        self.module.reserve(&format!("terms{number}"), exchange_words(threads));
        self.line("{");
        line!(self, "let task = (lane + {}u) % {threads}u; let level = here - {}i;", 32 * number, lag + 1);
        line!(self, "let run = tile0 * {runs}u + task % {runs}u; let line = tile1 * {}u + task / {runs}u;", y.inside);
        let wanted = format!("(task < {}u) & (run < {line}u) & (line < {}u)", runs * y.inside, y.axis.size);
        line!(self, "if ({wanted} & (level >= first) & (level < end)) {{");
        let run = format!("((task / {runs}u + {}u) * {}u + task % {runs}u)", y.halo, x.threads / RUN);
        let from = format!("before * {}u + {run} * {}u", exchange_words(threads) / 2, RUN + 1);
        let totals = self.fold_run(fold, &format!("terms{number}"), &from, RUN, 0);
        let position = format!("run + {line}u * (line + {}u * u32(level))", y.axis.size);
        self.store_totals(&march.chain.partials[number], &position, &totals);
        self.line("}");
        self.line("}");
    }

    fn end_round(&mut self, march: &March) {
        let threads = march.tiling.threads();
        for version in march.shared() {
            self.module.reserve(&format!("shared{version}"), 2 * threads);
            let word = to_word(self.kind_of(march, version), &window((version, [0; 2]), 0));
            line!(self, "shared{version}[now * {threads}u + lane] = {word};");
        }
        for (&source, &oldest) in &march.windows {
            (youngest(source)..oldest)
                .rev()
                .for_each(|age| line!(self, "{} = {};", window(source, age + 1), window(source, age)));
        }
        (0..march.last_lag()).rev().for_each(|age| line!(self, "along{} = along{age};", age + 1));
        self.line("workgroupBarrier();");
    }

    /// Folds every thread's `totals`, in any order, into the workgroup's entry of `columns`.
    fn fold_workgroup(&mut self, fold: &Fold, threads: u32, totals: &[String], columns: &[crate::flow::ColumnId]) {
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
            self.line("workgroupBarrier();");
            count /= length;
            line!(self, "if (lane < {count}u) {{");
            let folded = self.fold_run(fold, "pool", &format!("lane * {length}u"), length, threads);
            totals.iter().zip(folded).for_each(|(total, folded)| line!(self, "{total} = {folded};"));
            self.line("}");
            self.line("workgroupBarrier();");
        }
        self.line("if (lane == 0u) {");
        self.store_totals(columns, "group", totals);
        self.line("}");
    }
}
