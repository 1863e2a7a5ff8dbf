//! Copies state to and from other buffers of the device, in turn with the steps.

use lusine_compiler::gpu::{Array, STATE_BUFFER};

use super::GpuEngine;
use crate::GpuSlice;
use crate::checkpoint::Piece;
use crate::engine::DeviceResult;
use crate::gpu::bytes;
use crate::json::key_field;

impl GpuEngine {
    /// Has steps and copies wait until there are enough to submit, or else submits them. The host must neither read nor
    /// write meanwhile.
    pub fn hold(&mut self, holds: bool) -> DeviceResult<()> {
        self.player.holds = holds;
        self.player.finish()
    }

    /// Where a piece lies now, unless the host keeps it too.
    pub fn find(&self, piece: Piece) -> Option<GpuSlice> {
        let is_known = match piece {
            Piece::Global(_) => false,
            Piece::Count(table) => self.knows_rows(table),
            Piece::Column(table, offset) => {
                self.knows_rows(table) && key_field(&self.program, table).is_some_and(|key| key.offset == offset)
            }
        };
        (!is_known).then(|| self.slice(piece))
    }

    fn slice(&self, piece: Piece) -> GpuSlice {
        let (layout, in_state) = (&self.plan().layout, |offset| Array { buffer: STATE_BUFFER, offset });
        let array = match piece {
            Piece::Global(global) => in_state(layout.globals[global.0 as usize]),
            Piece::Count(table) => in_state(layout.tables[table.0 as usize].count),
            Piece::Column(table, offset) => self.column(table, offset).array,
        };
        let buffer = self.buffer(array.buffer).clone();
        GpuSlice { buffer, offset: bytes(array.offset), size: bytes(piece.words(&self.program)) }
    }

    pub fn copy(&mut self, from: GpuSlice, to: GpuSlice) -> DeviceResult<()> {
        self.player.copy(from, to)
    }

    pub fn load(&mut self, piece: Piece, from: GpuSlice) -> DeviceResult<()> {
        let to = self.replace(piece);
        self.player.copy(from, to)
    }

    /// Does what [`load`](Self::load) does for steps alone, and without a copy if the piece and `from` each fill a buffer.
    /// Those steps may overwrite `from`, and the piece holds nothing once it is [given back](Self::give_back).
    pub fn borrow(&mut self, piece: Piece, from: GpuSlice) -> DeviceResult<()> {
        let (to, fills) = (self.replace(piece), |slice: &GpuSlice| slice.size == slice.buffer.size());
        if let Piece::Column(table, offset) = piece
            && let number = self.column(table, offset).array.buffer
            && fills(&from)
            && fills(&to)
            && !self.swapped.contains(&number)
        {
            self.player.buffers.borrow(number, from.buffer);
            return Ok(());
        }
        self.player.copy(from, to)
    }

    pub fn give_back(&mut self) {
        self.player.buffers.give_back();
    }

    /// Forgets all that follows from a piece, and gives where it lies.
    fn replace(&mut self, piece: Piece) -> GpuSlice {
        let to = self.slice(piece);
        let is_written = |word: &u32| (to.offset..to.offset + to.size).contains(&bytes(*word));
        self.prepared &= match piece {
            Piece::Global(_) => !self.plan().layout.prepared_words.iter().any(is_written),
            Piece::Count(_) => false,
            Piece::Column(table, offset) => !self.column(table, offset).prepared,
        };
        (self.known, self.short) = Default::default();
        self.player.unsettle();
        to
    }
}
