//! The results of a page's reads. Those from a GPU stay in their staging buffer until they are sent, so that the thread
//! that steps never copies them.

use std::ops::Range;
use std::sync::mpsc::Sender;

pub(super) enum Results {
    Held(Vec<Vec<u32>>),
    Mapped(Mapped),
}

/// A staging buffer that is mapped, and goes back to its owner when it is dropped.
pub(super) struct Mapped {
    /// Dropped first, since a buffer cannot be unmapped under a view.
    pub view: Option<wgpu::BufferView>,
    pub buffer: wgpu::Buffer,
    /// The words of each result.
    pub parts: Vec<Range<usize>>,
    pub owner: Sender<wgpu::Buffer>,
}

impl Default for Results {
    fn default() -> Self {
        Self::Held(Vec::new())
    }
}

impl Results {
    pub fn parts(&self) -> Vec<&[u32]> {
        match self {
            Self::Held(results) => results.iter().map(Vec::as_slice).collect(),
            Self::Mapped(Mapped { view, parts, .. }) => {
                let words: &[u32] = bytemuck::cast_slice(view.as_deref().unwrap_or_default());
                parts.iter().map(|part| &words[part.clone()]).collect()
            }
        }
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        self.view = None;
        self.buffer.unmap();
        // The simulation may have been replaced meanwhile.
        let _ = self.owner.send(self.buffer.clone());
    }
}
