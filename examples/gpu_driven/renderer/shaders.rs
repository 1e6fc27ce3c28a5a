//! The renderer's WGSL, as a value, so that a host can load it from elsewhere.

/// One field for each file in `shaders/`. The first three are appended to the others that need them.
#[derive(Clone, Debug, PartialEq)]
pub struct Shaders {
    pub common: String,
    pub fullscreen: String,
    pub particle: String,
    pub particle_simulation: String,
    pub cull: String,
    pub shadow: String,
    pub prepass: String,
    pub light_culling: String,
    pub forward: String,
    pub sky: String,
    pub fog: String,
    pub lines: String,
    pub taa: String,
    pub particle_drawing: String,
    pub bloom: String,
    pub tone_map: String,
    pub minimap: String,
    pub minimap_markers: String,
    pub compose: String,
}

impl Default for Shaders {
    fn default() -> Self {
        Self {
            common: include_str!("shaders/common.wgsl").into(),
            fullscreen: include_str!("shaders/fullscreen.wgsl").into(),
            particle: include_str!("shaders/particle.wgsl").into(),
            particle_simulation: include_str!("shaders/particle_simulation.wgsl").into(),
            cull: include_str!("shaders/cull.wgsl").into(),
            shadow: include_str!("shaders/shadow.wgsl").into(),
            prepass: include_str!("shaders/prepass.wgsl").into(),
            light_culling: include_str!("shaders/light_culling.wgsl").into(),
            forward: include_str!("shaders/forward.wgsl").into(),
            sky: include_str!("shaders/sky.wgsl").into(),
            fog: include_str!("shaders/fog.wgsl").into(),
            lines: include_str!("shaders/lines.wgsl").into(),
            taa: include_str!("shaders/taa.wgsl").into(),
            particle_drawing: include_str!("shaders/particle_drawing.wgsl").into(),
            bloom: include_str!("shaders/bloom.wgsl").into(),
            tone_map: include_str!("shaders/tone_map.wgsl").into(),
            minimap: include_str!("shaders/minimap.wgsl").into(),
            minimap_markers: include_str!("shaders/minimap_markers.wgsl").into(),
            compose: include_str!("shaders/compose.wgsl").into(),
        }
    }
}
