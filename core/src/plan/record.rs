//! The numbers that shaders read.

use bytemuck::{Pod, Zeroable};

/// One draw's uniforms, laid out as WGSL lays them out.
///
/// A pixel's colour is `color` × vertex colour × base texture. If the draw is lit, that is multiplied by
/// `ambient + diffuse × max(0, n · light_direction)`. Then `emissive` × the emissive texture is added, the sum is clamped
/// to 1, and fog is mixed in.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[non_exhaustive]
pub struct DrawRecord {
    /// Columns.
    pub clip_from_object: [[f32; 4]; 4],
    /// Columns, each padded to four numbers. It gives world-space normals, of any length.
    pub normal_from_object: [[f32; 4]; 3],
    /// Linear, with straight alpha.
    pub color: [f32; 4],
    /// Linear.
    pub emissive: [f32; 3],
    /// For a masked draw.
    pub alpha_cutoff: f32,
    /// Towards the light, in world space, of length 1.
    pub light_direction: [f32; 3],
    /// The light that every surface gets.
    pub ambient: f32,
    /// The further light on a surface that faces the light.
    pub diffuse: f32,
    /// For the id plane.
    pub instance: u32,
    /// The id plane's number for the draw's first triangle.
    pub first_triangle: u32,
    /// Where the draw's streamed vertices start in the frame data, in words, for shaders that fetch their own.
    pub first_vertex_word: u32,
    /// Rows. It gives a position relative to the eye.
    pub view_from_object: [[f32; 4]; 3],
}

/// The uniforms that all of one pass's draws share.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[non_exhaustive]
pub struct ViewRecord {
    /// Linear. The fourth number is unused.
    pub fog_color: [f32; 4],
    /// The scale and the offset that turn a distance into a number r, and two unused numbers. The share of a surface's own
    /// colour that is left is `1 − clamp(r, 0, 1)` in linear fog, and `exp(−r²)` in exponential fog.
    pub fog_ramp: [f32; 4],
    /// How far ahead each shadow cascade ends.
    pub cascade_ends: [f32; 4],
    /// The side of each cascade's texels, in its own units of depth.
    pub texel_depths: [f32; 4],
    /// For each cascade, the rows that take view space to its texels, with centres on whole numbers, and its depth.
    pub map_from_view: [[[f32; 4]; 3]; 4],
}

/// One effect's uniforms. Its [`Effect`](super::Effect) says what they mean.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[non_exhaustive]
pub struct EffectRecord {
    /// The width and height that it writes.
    pub size: [u32; 2],
    /// Where its list starts in the frame data, in rows of four words.
    pub first_row: u32,
    /// How many rows its list has.
    pub rows: u32,
    /// Its own numbers.
    pub values: [[f32; 4]; 3],
}
