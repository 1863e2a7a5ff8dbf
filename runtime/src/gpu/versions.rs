//! The calls in which the versions of wgpu differ, as the newest has them.

use std::ops::RangeBounds;

/// Some bytes of a buffer that has been mapped, unless the device has been lost since.
pub(crate) fn mapped_range(buffer: &wgpu::Buffer, bytes: impl RangeBounds<u64>) -> Option<wgpu::BufferView> {
    cfg_select! {
        feature = "wgpu-29" => {
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| buffer.get_mapped_range(bytes))).ok()
        }
        _ => { buffer.get_mapped_range(bytes).ok() }
    }
}

/// `None` if the device has been lost.
pub(super) fn submit(queue: &wgpu::Queue, commands: wgpu::CommandBuffer) -> Option<wgpu::SubmissionIndex> {
    cfg_select! {
        any(feature = "wgpu-29", feature = "wgpu-30") => { Some(queue.submit([commands])) }
        _ => { queue.submit([commands]) }
    }
}

/// A shader without the directive for binary64, if this version neither needs nor knows it.
pub(super) fn wgsl(source: &str) -> &str {
    cfg_select! {
        any(feature = "wgpu-29", feature = "wgpu-30") => { source.trim_start_matches(lusine_compiler::gpu::ENABLE_BINARY64) }
        _ => { source }
    }
}

/// A SPIR-V module whose entry point is `main`.
pub(super) fn passthrough(words: &[u32]) -> wgpu::ShaderModuleDescriptorPassthrough<'_> {
    wgpu::ShaderModuleDescriptorPassthrough {
        // Only Metal reads the size given here.
        #[cfg(not(feature = "wgpu-29"))]
        entry_points: vec![wgpu::PassthroughShaderEntryPoint { name: "main".into(), workgroup_size: (1, 1, 1) }].into(),
        spirv: Some(words.into()),
        ..Default::default()
    }
}
