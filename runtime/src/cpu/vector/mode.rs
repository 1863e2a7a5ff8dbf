//! The processor's float mode, which belongs to the host and is only ever borrowed.

#[cfg(target_arch = "x86_64")]
pub(super) use x86::{rounds_before_flushing, within};

/// Runs `work`. Floats are flushed by hand here, in the mode that Rust assumes.
#[cfg(not(target_arch = "x86_64"))]
pub(super) fn within<T>(_flush: bool, work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::asm;
    use std::hint::black_box;

    /// Rounds to nearest and traps nothing.
    const PLAIN: u32 = 0x1f80;
    /// Also flushes results, and operands, which only unused lanes could hold.
    const FLUSHING: u32 = PLAIN | 0x8040;

    /// Puts a mode back, even after a panic.
    struct Restore(u32);

    impl Drop for Restore {
        fn drop(&mut self) {
            set(self.0);
        }
    }

    fn set(mode: u32) {
        // SAFETY: the word is a valid MXCSR, and `within` confines it to code that is written for it.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &mode, options(nostack)) }
    }

    /// Runs `work` with flushing on or off, whatever mode the thread was in.
    pub fn within<T>(flush: bool, work: impl FnOnce() -> T) -> T {
        /// Keeps the compiler from moving arithmetic across the changes of mode.
        #[inline(never)]
        fn apart<T>(work: impl FnOnce() -> T) -> T {
            black_box(work())
        }

        let mut restore = Restore(0);
        // SAFETY: this only stores MXCSR in a word of ours.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut restore.0, options(nostack, preserves_flags)) }
        set(if flush { FLUSHING } else { PLAIN });
        apart(work)
    }

    /// Whether the flushing mode is the language's. It is in hardware, but an emulator may differ.
    pub fn rounds_before_flushing() -> bool {
        let product = |a: u32, b: u32| (black_box(f32::from_bits(a)) * black_box(f32::from_bits(b))).to_bits();
        let least = f32::MIN_POSITIVE.to_bits();
        within(true, || product(0x3f7f_ffff, least) == 0 && product(0x3f7f_fffe, least + 1) == least)
    }
}
