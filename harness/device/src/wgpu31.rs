//! The layer for wgpu 31, whose types are the engine's own.

use viewproof_reference::private::ExecutionError;
use viewproof_reference::private::shader::Module;
pub use wgpu;

pub use self::layer::{TestGpu, cover_pipeline, measure_precision, profile_for, read_capture, simulate};

macro_rules! since_31 { ($($code:tt)*) => { $($code)* }; }
macro_rules! until_30 {
    ($($code:tt)*) => {};
}

#[cfg(feature = "contracts")]
#[path = "contracts/mod.rs"]
pub mod contracts;
#[path = "layer/mod.rs"]
mod layer;

type SliceSize = wgpu::BufferAddress;

fn convert<T>(value: T) -> T {
    value
}

fn module_from_ir(ir: &naga::Module) -> Result<Module, ExecutionError> {
    Module::from_ir(ir.clone(), "")
}

fn module_from_wgsl(text: &str) -> Result<Module, ExecutionError> {
    Module::from_wgsl(text)
}

fn own_wgsl(text: &str) -> &str {
    text
}
