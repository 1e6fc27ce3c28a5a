//! WGSL sources with variants, programs that are rebuilt lazily, and each view's shader pack.
//!
//! ```
//! use viewproof_core::shaders::{Program, ShaderSource};
//!
//! let source = ShaderSource::parse("fog.wgsl", "#pragma variant 3 FOG\nfn main() {}")?;
//! let mut program = Program::new(source.into());
//! for _ in 0..1000 {
//!     program.set(3, 2);
//!     program.refresh(|text| Ok(text.to_owned()))?;
//! }
//! assert_eq!(program.current().unwrap(), "const FOG = 2;\nfn main() {}");
//! assert_eq!(program.builds(), 1);
//! # Ok::<(), viewproof_core::shaders::ShaderError>(())
//! ```

mod pack;
mod program;
mod source;

pub use self::pack::{Grade, ShaderPack};
pub use self::program::Program;
pub use self::source::{ShaderError, ShaderSource};
