//! Finds a row by its key, at a cost that grows with how far the row has moved since it was last found.

use std::collections::HashMap;

use lusine_compiler::program::TableId;

use super::Simulation;
use crate::Result;

/// The most rows whose positions are remembered.
const MOST_REMEMBERED: usize = 1 << 16;

/// Where the row with each key was when it was last looked for.
pub(crate) type LastSeen = HashMap<(TableId, u32), u32>;

impl Simulation {
    /// The position of the row whose word at `offset` is `key`. Ever wider spans round its last position are read.
    pub(crate) fn search(&mut self, table: TableId, offset: u32, key: u32) -> Result<Option<u32>> {
        let rows = self.engine.row_count(table)?;
        let (centre, mut reach) = self.last_seen.remove(&(table, key)).map_or((0, rows), |row| (row.min(rows), 16));
        loop {
            let span = centre.saturating_sub(reach)..centre.saturating_add(reach).min(rows);
            let keys = self.engine.read_column(table, offset, span.clone())?;
            if let Some(row) = keys.iter().position(|found| *found == key).map(|at| span.start + at as u32) {
                if self.last_seen.len() == MOST_REMEMBERED {
                    self.last_seen.clear();
                }
                self.last_seen.insert((table, key), row);
                return Ok(Some(row));
            }
            if keys.len() == rows as usize {
                return Ok(None);
            }
            reach = reach.saturating_mul(16);
        }
    }
}
