//! A plan's buffers, by what each of its numbers now means, and the bind groups that have been made of them.

use std::collections::HashMap;

use lusine_compiler::gpu::Plan;

use crate::engine::{DeviceError, DeviceResult};
use crate::gpu::{Gpu, bytes};

pub(in crate::gpu) struct Buffers {
    all: Vec<wgpu::Buffer>,
    /// The position in `all` of what each of the plan's numbers now means.
    current: Vec<u32>,
    /// The positions that hold borrowed buffers, each with the buffer whose place it is.
    borrowed: Vec<(u32, wgpu::Buffer)>,
    /// By a name, followed by the positions of the buffers.
    bind_groups: HashMap<Vec<u32>, wgpu::BindGroup>,
    /// Room to spell a key of `bind_groups` in.
    key: Vec<u32>,
}

impl Buffers {
    pub fn new(gpu: &Gpu, plan: &Plan) -> DeviceResult<Self> {
        let (all, (borrowed, bind_groups, key)) = (allocate(gpu, plan)?, Default::default());
        Ok(Self { current: (0..all.len() as u32).collect(), all, borrowed, bind_groups, key })
    }

    pub fn get(&self, number: u32) -> &wgpu::Buffer {
        &self.all[self.current[number as usize] as usize]
    }

    pub fn swap(&mut self, first: u32, second: u32) {
        self.current.swap(first as usize, second as usize);
    }

    /// Has `number` mean another buffer of the same size, until it is [given back](Self::give_back). It must not be
    /// swapped meanwhile.
    pub fn borrow(&mut self, number: u32, buffer: wgpu::Buffer) {
        let position = self.current[number as usize];
        self.borrowed.push((position, std::mem::replace(&mut self.all[position as usize], buffer)));
    }

    pub fn give_back(&mut self) {
        self.borrowed.drain(..).for_each(|(position, own)| self.all[position as usize] = own);
    }

    /// The bind group of this `name` for what `numbers` now mean. Once made it is kept, unless a buffer is borrowed.
    pub fn bind_group(
        &mut self,
        name: [u32; 2],
        numbers: &[u32],
        make: impl FnOnce(&Self) -> wgpu::BindGroup,
    ) -> wgpu::BindGroup {
        self.key.clear();
        self.key.extend(name.into_iter().chain(numbers.iter().map(|number| self.current[*number as usize])));
        if self.borrowed.iter().any(|(position, _)| self.key[name.len()..].contains(position)) {
            return make(self);
        }
        self.bind_groups.get(&self.key).cloned().unwrap_or_else(|| {
            let made = make(self);
            self.bind_groups.insert(self.key.clone(), made.clone());
            made
        })
    }
}

fn allocate(gpu: &Gpu, plan: &Plan) -> DeviceResult<Vec<wgpu::Buffer>> {
    let allocate = |wanted: &lusine_compiler::gpu::Buffer| {
        gpu.attempt(|| gpu.storage(wanted.words)).map_err(|_| {
            let sizes = || plan.buffers.iter().map(|buffer| (&buffer.label, bytes(buffer.words)));
            let of = |label: &String| sizes().filter(|(other, _)| *other == label).map(|(_, size)| size).sum::<u64>();
            let largest = sizes().map(|(label, _)| label).max_by_key(|label| of(label)).unwrap_or(&wanted.label);
            let all: u64 = sizes().map(|(_, size)| size).sum();
            let name = &gpu.info.name;
            DeviceError(format!(
                "`{name}` is out of memory: {largest} needs {} bytes, and the program {all}",
                of(largest)
            ))
        })
    };
    plan.buffers.iter().map(allocate).collect()
}
