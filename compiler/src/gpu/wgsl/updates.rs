//! The atomic updates of a pass. Totals of few groups are gathered in the workgroup's own memory first.

use super::code::Code;
use super::values::unsigned;
use crate::flow::{Atomic, Each, Update};
use crate::gpu::piece::LANES;

fn function(update: &Update) -> &'static str {
    match update.atomic {
        Atomic::Add => "atomicAdd",
        Atomic::Max => "atomicMax",
    }
}

impl Code<'_, '_, '_> {
    /// Each update with its column's length, and where its totals start in workgroup memory.
    fn bins<'e>(&self, each: &'e Each) -> Vec<(&'e Update, u32, u32)> {
        let mut next = 0;
        let place = |update: &'e Update| {
            let length = self.module.flow.columns[update.column].length;
            next = length.saturating_add(next);
            (update, length, next - length)
        };
        each.updates.iter().map(place).collect()
    }

    pub fn clear_bins(&mut self, each: &Each) {
        let words = self.bins(each).last().map_or(0, |(_, length, first)| first + length);
        self.module.reserve_atomic("bins", words);
        open_for!(self, "var bin = lane; bin < {words}u; bin += {LANES}u");
        self.line("atomicStore(&bins[bin], 0u);");
        self.line("}");
        self.barrier();
    }

    /// Declares variables for the position and the value of each update, which are given by [`Self::keep_updates`].
    pub fn update_variables(&mut self, each: &Each) -> Vec<String> {
        let names: Vec<String> = each.updates.iter().map(|_| self.temporary("update")).collect();
        names.iter().for_each(|name| line!(self, "var {name}: vec2<u32>;"));
        names
    }

    pub fn keep_updates(&mut self, each: &Each, variables: &[String]) {
        for (update, variable) in each.updates.iter().zip(variables) {
            line!(self, "{variable} = vec2<u32>({}, {});", unsigned(update.position), unsigned(update.value));
        }
    }

    pub fn apply_updates(&mut self, each: &Each, binned: bool, variables: &[String]) {
        for ((update, length, first), variable) in self.bins(each).into_iter().zip(variables) {
            let total = match binned {
                true => format!("bins[{first}u + {variable}.x]"),
                false => self.module.word(update.column, &format!("{variable}.x"), true),
            };
            let counts = format!("({variable}.x < {length}u) & ({variable}.y != 0u)");
            line!(self, "if ({counts}) {{ {}(&{total}, {variable}.y); }}", function(update));
        }
    }

    pub fn empty_bins(&mut self, each: &Each) {
        self.barrier();
        for (update, length, first) in self.bins(each) {
            open_for!(self, "var bin = lane; bin < {length}u; bin += {LANES}u");
            line!(self, "let gathered = atomicLoad(&bins[{first}u + bin]);");
            let total = self.module.word(update.column, "bin", true);
            line!(self, "if (gathered != 0u) {{ {}(&{total}, gathered); }}", function(update));
            self.line("}");
        }
        self.barrier();
    }
}
