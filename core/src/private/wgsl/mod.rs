//! The WGSL that surrounds a user's effect, which both backends run.

use crate::plan::CustomEffect;
use crate::shaders::{Program, ShaderError};

/// `encode_srgb` and `decode_srgb`.
pub const SRGB: &str = include_str!("srgb.wgsl");
/// The vertex shader `cover`.
pub const COVER: &str = include_str!("cover.wgsl");
/// What a user's effect may call, and the fragment shaders that call it.
pub const CUSTOM: &str = include_str!("custom.wgsl");

const INCOMPLETE: &str =
    "it must define `fn effect(pixel: vec2i) -> vec4f`, close every brace, and use no name that is taken";

/// Why a build failed: the line, and the cause.
pub type Failure = (Option<usize>, String);

/// Brings a backend's program up to date with an effect. The last good build stays.
pub fn refresh<P>(
    program: &mut Option<Program<P>>,
    effect: &CustomEffect,
    build: impl FnOnce(&str) -> Result<P, Failure>,
) -> Result<(), ShaderError> {
    let program = program.get_or_insert_with(|| Program::new(effect.source.clone()));
    program.set_source(effect.source.clone());
    for &(index, value) in &effect.values {
        program.set(index, value);
    }
    program.refresh(|text| {
        build(text).map_err(|failure| match failure {
            // Past the user's last line, the message would quote code that the user never wrote.
            (Some(line), _) if line > text.lines().count() => (None, INCOMPLETE.into()),
            own => own,
        })
    })
}
