//! Keeps the driver's compiled pipelines between runs, a file for each plan, in the user's cache folder.
//!
//! The cache only saves time, so whatever goes wrong with it is ignored.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use lusine_compiler::gpu::Plan;

use super::Gpu;
use crate::cache_folder::cache_folder;

const MOST_FILES: usize = 64;

pub(super) struct Cache {
    pub pipelines: wgpu::PipelineCache,
    path: PathBuf,
    /// The size of what the file holds.
    saved: usize,
}

impl Cache {
    pub fn open(gpu: &Gpu, plan: &Plan) -> Option<Cache> {
        if !(gpu.is_hardware() && gpu.device.features().contains(wgpu::Features::PIPELINE_CACHE)) {
            return None;
        }
        let mut hasher = DefaultHasher::new();
        wgpu::util::pipeline_cache_key(&gpu.info)?.hash(&mut hasher);
        plan.shaders.iter().for_each(|shader| shader.source.hash(&mut hasher));
        let path = cache_folder()?.join("pipelines").join(format!("{:016x}", hasher.finish()));
        let file = fs::read(&path).unwrap_or_default();
        let data = file.split_first_chunk().filter(|(sum, data)| **sum == checksum(data)).map(|(_, data)| data);
        // SAFETY: the checksum shows that the data is what `get_data` gave. wgpu discards it if the driver has changed.
        let pipelines = unsafe {
            gpu.device.create_pipeline_cache(&wgpu::PipelineCacheDescriptor { label: None, data, fallback: true })
        };
        Some(Cache { pipelines, path, saved: data.map_or(0, <[u8]>::len) })
    }

    pub fn save(&mut self) {
        if let Some(data) = self.pipelines.get_data().filter(|data| data.len() > self.saved) {
            self.saved = data.len();
            _ = write(&self.path, &data);
        }
    }
}

fn checksum(data: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    hasher.write(data);
    hasher.finish().to_le_bytes()
}

/// Writes the file, and removes the oldest of its neighbours if there are too many.
fn write(path: &Path, data: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(folder)?;
    fs::write(path, [&checksum(data), data].concat())?;
    let aged = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(aged).collect();
    files.sort();
    files.iter().rev().skip(MOST_FILES).try_for_each(|(_, old)| fs::remove_file(old))
}
