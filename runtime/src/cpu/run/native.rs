//! Calls native code.

use memmap2::{Mmap, MmapMut};

use super::machine::{Machine, Stopped, World};
use crate::cpu::code::{Native, Pointer};
use crate::cpu::memory::Scratch;

#[cfg(target_arch = "x86_64")]
type Function = unsafe extern "sysv64" fn(scalars: *mut u32, pointers: *const usize, spills: *mut u32, lanes: u32);
/// Never called, as no other processor is given native code.
#[cfg(not(target_arch = "x86_64"))]
type Function = unsafe extern "C" fn(scalars: *mut u32, pointers: *const usize, spills: *mut u32, lanes: u32);

/// Machine code in memory that can be run, and no longer written.
#[derive(Default)]
pub(in crate::cpu) struct Executable(Option<Mmap>);

impl Executable {
    pub fn new(code: &[u8]) -> std::io::Result<Executable> {
        if code.is_empty() {
            return Ok(Executable(None));
        }
        let mut map = MmapMut::map_anon(code.len())?;
        map.copy_from_slice(code);
        Ok(Executable(Some(map.make_exec()?)))
    }
}

/// A machine's room for what a function is given.
#[derive(Default)]
pub(super) struct Arguments {
    pointers: Vec<usize>,
    spills: Scratch,
}

impl Machine {
    pub fn call(&mut self, native: &Native, world: World) -> Result<(), Stopped> {
        let Arguments { pointers, spills } = &mut self.arguments;
        pointers.clear();
        pointers.extend(native.pointers.iter().map(|pointer| match *pointer {
            Pointer::Register(register) => self.registers.start(register).expose_provenance(),
            Pointer::Column(column) => world.memory.column(column).start.expose_provenance(),
        }));
        for &(fault_register, [site, _]) in &native.fault_registers {
            self.scalars[site.0 as usize] = u32::from(self.fault_registers[fault_register].is_some());
        }
        let code = world.executable.0.as_ref().expect("native code was mapped");
        debug_assert!(self.frame.count > 0, "a function runs at least one strip");
        // SAFETY: the function was compiled for this processor, these scalars and these pointers. It touches registers
        // as a formula does, spills no more than it says, and loads only within a column and its padding.
        unsafe {
            let function = std::mem::transmute::<*const u8, Function>(code[native.entry..].as_ptr());
            let spills = spills.words(native.spilled_words).start;
            function(self.scalars.as_mut_ptr(), pointers.as_ptr(), spills, self.frame.count as u32);
        }
        for &(fault_register, [site, row]) in &native.fault_registers {
            if self.get(site) != 0 {
                self.record(fault_register, self.get(site), self.get(row), world.flow)?;
            }
        }
        Ok(())
    }
}
