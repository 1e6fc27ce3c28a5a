//! The device's tests on wgpu 31. `main.rs` lists them, and `wgpu30.rs` runs the same ones on wgpu 30.

macro_rules! since_31 { ($($code:tt)*) => { $($code)* }; }
macro_rules! until_30 {
    ($($code:tt)*) => {};
}

#[path = "main.rs"]
mod tests;

use self::tests::*;

type ReplayGpu = viewproof_device::TestGpu;

fn main() -> std::process::ExitCode {
    run()
}
