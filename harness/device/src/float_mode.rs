//! Keeps a program's floating-point mode from changing the reference's bytes.
//!
//! Audio and physics code often turns on flush-to-zero for its thread, and a new thread inherits its parent's mode. So the
//! workers reset theirs as they start, and what the layer computes on a caller's thread runs in the default mode too.
#![allow(unsafe_code, reason = "only assembly can reach the control register")]

#[cfg(target_arch = "x86_64")]
mod register {
    /// MXCSR with every exception masked, rounding to the nearest, and subnormals kept.
    pub const DEFAULT: u32 = 0x1f80;

    pub fn replace(mode: u32) -> u32 {
        let mut old = 0u32;
        // SAFETY: both operands point to live words. The mode is the one that Rust assumes, or the caller's own.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const mode, options(nostack));
        }
        old
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    /// FPCR with rounding to the nearest, and subnormals and NaN payloads kept.
    pub const DEFAULT: u64 = 0;

    pub fn replace(mode: u64) -> u64 {
        let old;
        // SAFETY: it touches no memory. The mode is the one that Rust assumes, or the caller's own.
        unsafe {
            std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) mode, options(nostack))
        };
        old
    }
}

/// The device has not been run on other processors.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub const DEFAULT: u32 = 0;

    pub fn replace(mode: u32) -> u32 {
        mode
    }
}

/// Gives this thread the default mode for good.
pub(crate) fn reset() {
    register::replace(register::DEFAULT);
}

/// Runs `work` in the default mode, and then gives the thread its own mode back.
pub(crate) fn in_default_mode<T>(work: impl FnOnce() -> T) -> T {
    struct Restore<F: Fn()>(F);
    impl<F: Fn()> Drop for Restore<F> {
        fn drop(&mut self) {
            self.0();
        }
    }
    let own = register::replace(register::DEFAULT);
    let _restore = Restore(|| _ = register::replace(own));
    work()
}
