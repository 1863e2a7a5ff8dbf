//! The pieces of a pass that inserts or erases: a stream compaction, which counts, scans the counts, and places rows.

use std::collections::BTreeSet;

use super::{MOST_CHUNKS, Scheduler, Sequence, overwritten};
use crate::flow::{Each, Op, Statement, visit};
use crate::gpu::divergence::diverges_deeply;
use crate::gpu::piece::{LANES, Resize, Scan, Task};

impl Scheduler<'_> {
    pub(super) fn resize(&mut self, each: Each, out: &mut Sequence) {
        let mut tables = BTreeSet::new();
        visit(&each.body, &mut |inner| {
            if let Statement::Insert { table, .. } = inner {
                tables.insert(*table);
            }
        });
        let count = |table| (table, self.flow.compute(Op::Read(self.flow.tables[table].count), &mut out.scalars));
        let targets: Vec<_> = tables.into_iter().map(count).collect();
        let erased = each.table.filter(|_| each.erase.is_some());
        let back_buffers = self.back_buffers(match erased {
            Some(table) => self.flow.tables[table].columns.clone(),
            None => overwritten(&each),
        });
        let diverges_deeply = diverges_deeply(&each);
        let (rows, tallies_each) = if diverges_deeply { (LANES, LANES) } else { (4 * LANES, 1) };
        let workgroups = each.most.div_ceil(rows).min(MOST_CHUNKS);
        let tallies = self.scratch("tallies of rows", workgroups * tallies_each * (1 + targets.len() as u32));
        let scan = Scan { erased, targets, tallies, workgroups };
        let resize = Resize { each, back_buffers: back_buffers.clone(), scan: scan.clone(), diverges_deeply };
        self.add(Task::Tally(resize.clone()), workgroups, out);
        if diverges_deeply {
            self.add(Task::Scan(scan), 1, out);
        }
        self.add(Task::Resize(resize), workgroups, out);
        self.swap_buffers(&back_buffers, out);
    }
}
