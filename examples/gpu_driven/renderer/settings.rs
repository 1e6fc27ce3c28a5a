//! What a host can tune.

use super::math::Vec3;
use super::wgpu;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The direction of the sun, of any length. It must not be straight up or down.
    pub to_sun: Vec3,
    pub sun_color: Vec3,
    /// Fog hides two thirds of a surface at the reciprocal of this distance.
    pub fog_density: f32,
    /// The shadow map and the minimap cover this distance from the origin.
    pub world_radius: f32,
    pub shadow_map_size: u32,
    /// Depth is reversed, so a negative bias moves a caster away from the sun.
    pub shadow_bias: wgpu::DepthBiasState,
    /// At least 1.
    pub particle_count: u32,
    pub particle_blend: wgpu::BlendState,
    pub line_depth_compare: wgpu::CompareFunction,
    /// The most of a frame that TAA takes from its history. It is less than 1.
    pub max_history_weight: f32,
    /// Light of this brightness gives half of itself to the bloom.
    pub bloom_threshold: f32,
    /// How much of each level of the bloom comes from the blurrier one below it.
    pub bloom_scatter: f64,
    pub bloom_strength: f32,
    pub exposure: f32,
    /// The colour table's saturation, where 1 changes nothing.
    pub saturation: f32,
}

impl Default for Settings {
    fn default() -> Self {
        let add = wgpu::BlendComponent {
            src_factor: wgpu::BlendFactor::One,
            dst_factor: wgpu::BlendFactor::One,
            operation: wgpu::BlendOperation::Add,
        };
        Self {
            to_sun: [-0.85, 0.3, -0.5],
            sun_color: [2.0, 1.1, 0.55],
            fog_density: 0.016,
            world_radius: 18.0,
            shadow_map_size: 2048,
            shadow_bias: wgpu::DepthBiasState { constant: -2, slope_scale: -1.5, clamp: 0.0 },
            particle_count: 400,
            particle_blend: wgpu::BlendState { color: add, alpha: add },
            line_depth_compare: wgpu::CompareFunction::GreaterEqual,
            max_history_weight: 0.875,
            bloom_threshold: 2.0,
            bloom_scatter: 0.6,
            bloom_strength: 0.5,
            exposure: 1.3,
            saturation: 1.1,
        }
    }
}
