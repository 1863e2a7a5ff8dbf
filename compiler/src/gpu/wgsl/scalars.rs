//! Scalar code, and the upper levels of the folds that it needs.

use super::code::{Code, Faults};
use super::values::{from_word, to_word, type_of, value};
use crate::flow::{Kind, RUN};
use crate::gpu::SIGNAL_BUFFER;
use crate::gpu::piece::Once;
use crate::gpu::totals::{Level, Totals};

/// Up to this many loads of a run are written out, so that they overlap.
const MOST_UNROLLED_ENTRIES: usize = 64;

/// Where `entry`, an expression that counts through the lists in order, lies among the words of `level`.
pub fn place_of(level: Level, entry: &str) -> String {
    let (length, runs, stride) = (level.length, level.runs_in_list(), level.stride());
    match level.transposed {
        true => format!(
            "{entry} % {length}u % {RUN}u * {stride}u + {entry} / {length}u * {runs}u + {entry} % {length}u / {RUN}u"
        ),
        false => entry.to_owned(),
    }
}

/// Where entry `nth` of run `run` lies.
fn place_in_run(level: Level) -> String {
    let (length, runs) = (level.length, level.runs_in_list());
    match level.transposed {
        true => format!("nth * {}u + run", level.stride()),
        false => format!("run / {runs}u * {length}u + run % {runs}u * {RUN}u + nth"),
    }
}

impl Code<'_, '_, '_> {
    /// Unless it is serial, every lane of the workgroup must run this.
    pub fn once(&mut self, once: &Once) {
        once.totals.iter().for_each(|totals| self.finish_folds(totals));
        if !once.is_serial() {
            self.line("if (lane != varying_zero) { return; }");
        }
        self.body(&once.statements, Faults::Reported);
        if let Some((flag, registers)) = &once.stop {
            for register in registers {
                line!(self, "if ({}) {{ {} = 0u; }}", self.has_fault(*register), self.module.slot(*flag, true));
            }
        }
    }

    /// Names the results, in the first lane. Every level but the first lies in the pool, one value after another.
    fn finish_folds(&mut self, totals: &Totals) {
        totals.results().for_each(|result| line!(self, "var {}: {};", value(result), type_of(result.kind())));
        let (values, threads) = (totals.results().count() as u32, self.module.threads);
        let (mut from, mut to) = (None, 0);
        for (position, level) in totals.levels.iter().enumerate() {
            let (runs, next) = (level.runs(), totals.levels.get(position + 1));
            line!(self, "if (lane < {runs}u) {{");
            open_for!(self, "var turn = 0u; turn < {}u; turn++", runs.div_ceil(threads));
            // A lane with no run left repeats the last, so that no branch keeps the turns' loads from overlapping.
            line!(self, "let run = min(turn * {threads}u + lane, {}u);", runs - 1);
            for ((word, result), total) in (0..).zip(totals.results()).zip(self.fold_level(totals, *level, from)) {
                match next {
                    Some(next) => {
                        let place = format!("{}u + {}", to + word * next.words(), place_of(*next, "run"));
                        line!(self, "pool[{place}] = {};", to_word(result.kind(), &total));
                    }
                    None => line!(self, "{} = {total};", value(result)),
                }
            }
            self.line("}");
            self.line("}");
            if let Some(next) = next {
                (from, to) = (Some(to), to + values * next.words());
                self.module.reserve("pool", to);
            }
            if !totals.is_serial() {
                self.barrier();
            }
        }
    }

    /// The totals of run `run` of `level`, which starts at word `from` of the pool or else is in the columns.
    fn fold_level(&mut self, totals: &Totals, level: Level, from: Option<u32>) -> Vec<String> {
        let variables: Vec<Vec<String>> = totals.folds.iter().map(|fold| self.totals(fold)).collect();
        let in_integers =
            !self.module.target.native_doubles && totals.results().any(|word| word.kind() == Kind::Double);
        if level.width() as usize * variables.concat().len() <= MOST_UNROLLED_ENTRIES && !in_integers {
            for nth in 0..level.width() {
                self.line("{");
                line!(self, "let nth = {nth}u;");
                self.fold_entry(totals, level, from, &variables);
                self.line("}");
            }
        } else {
            open_for!(self, "var nth = 0u; nth < {}u; nth++", level.width());
            self.fold_entry(totals, level, from, &variables);
            self.line("}");
        }
        variables.concat()
    }

    /// Folds entry `nth` of that run into `variables`.
    fn fold_entry(&mut self, totals: &Totals, level: Level, from: Option<u32>, variables: &[Vec<String>]) {
        line!(self, "let place = {};", place_in_run(level));
        line!(self, "let real = run % {}u * {RUN}u + nth < {}u;", level.runs_in_list(), level.length);
        let mut pooled = from;
        for ((fold, columns), variables) in totals.folds.iter().zip(&totals.columns).zip(variables) {
            let mut entries = Vec::new();
            for column in columns {
                let word = pooled.map_or_else(
                    || self.module.word(*column, "place", false),
                    |first| format!("pool[{first}u + place]"),
                );
                pooled = pooled.map(|first| first + level.words());
                let (name, mut entry) = (self.temporary("entry"), from_word(fold.values[0].kind(), &word));
                if !level.length.is_multiple_of(level.width()) {
                    entry = format!("select({}, {entry}, real)", value(fold.identity()));
                }
                line!(self, "let {name} = {entry};");
                entries.push(name);
            }
            self.combine(fold, variables, &entries);
        }
    }

    /// Opens a block that only the last of `workgroups` to get here runs. It sees the atomic words that they wrote.
    pub fn if_last_of(&mut self, workgroups: u32) {
        let has_signalled = self.module.bindings.iter().any(|(buffer, _)| *buffer == SIGNAL_BUFFER);
        let arrivals = format!("&{}[{}]", self.module.signals(), self.module.memory.arrivals);
        if has_signalled {
            self.storage_barrier()
        } else {
            self.barrier()
        }
        self.line("var earlier = 0u;");
        line!(self, "if (lane == 0u) {{ earlier = atomicAdd({arrivals}, 1u); }}");
        line!(self, "if ({} == {}u) {{", self.module.agree("earlier"), workgroups - 1);
        if has_signalled {
            self.storage_barrier();
        }
        line!(self, "if (lane == 0u) {{ atomicStore({arrivals}, 0u); }}");
    }
}
