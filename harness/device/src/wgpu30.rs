//! The test device for wgpu 30.

pub use ::wgpu30 as wgpu;
use viewproof_reference::private::ExecutionError;
use viewproof_reference::private::shader::Module;

pub use self::layer::{TestGpu, simulate};
use crate::wgsl_text::wgsl_of;

macro_rules! since_31 {
    ($($code:tt)*) => {};
}
macro_rules! until_30 { ($($code:tt)*) => { $($code)* }; }

#[cfg(feature = "contracts")]
#[allow(clippy::duplicate_mod, reason = "the contracts serve both versions")]
#[path = "contracts/mod.rs"]
pub mod contracts;
#[allow(clippy::duplicate_mod, reason = "one layer serves both versions")]
#[path = "layer/mod.rs"]
mod layer;

type SliceSize = wgpu::BufferSize;

/// To the other version's type with the same name. Both are written down in WebGPU's own words.
fn convert<T: serde::de::DeserializeOwned>(value: impl serde::Serialize) -> T {
    serde_json::to_value(value)
        .and_then(serde_json::from_value)
        .expect("both versions have each value that wgpu 30 can make")
}

/// naga 31 asks for this, and naga 30 refuses it. It has no line of its own, so that the others keep their numbers.
const ENABLE_F64: &str = "enable wgpu_f64; ";

fn module_from_wgsl(text: &str) -> Result<Module, ExecutionError> {
    Module::from_wgsl(text).or_else(|_| Module::from_wgsl(&format!("{ENABLE_F64}{text}")))
}

/// Returns a module's text as the program gave it.
fn own_wgsl(text: &str) -> &str {
    text.strip_prefix(ENABLE_F64).unwrap_or(text)
}

/// The two versions of naga's IR differ, so it goes by way of WGSL.
fn module_from_ir(ir: &naga30::Module) -> Result<Module, ExecutionError> {
    let text = wgsl_of!(naga30, ir)
        .map_err(|cause| ExecutionError::unsupported(format!("in naga 30's IR, {cause}")))?;
    let mut parsed = naga::front::wgsl::parse_str(&format!("{ENABLE_F64}{text}"))
        .map_err(|error| ExecutionError::unsupported(error.message()))?;
    // The writer changes a name that ends in a digit or is taken, and pipelines ask for these by name.
    parsed
        .entry_points
        .iter_mut()
        .zip(&ir.entry_points)
        .for_each(|(new, old)| new.name.clone_from(&old.name));
    parsed
        .overrides
        .iter_mut()
        .zip(ir.overrides.iter())
        .for_each(|((_, new), (_, old))| new.name.clone_from(&old.name));
    Module::from_ir(parsed, "")
}
