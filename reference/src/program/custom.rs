//! A scene's own WGSL, built as the wgpu backend builds it.

use std::sync::Arc;

use naga::ShaderStage;
use viewproof_core::backend::BackendError;
use viewproof_core::plan::EffectRecord;
use viewproof_core::private::wgsl::{COVER, CUSTOM, Failure, SRGB};

use super::wgsl::{Bound, BoundShader, Bounder, Module, Resource, Shader, Signal, Stage};
use crate::buffer::{Buffer, BufferRange};
use crate::number::Interval;
use crate::obstacle::Obstacle;
use crate::texture::{ColorImage, Input, TextureView};

pub(crate) struct CustomProgram {
    pub vertex: Arc<Shader>,
    pub fragment: Arc<Shader>,
    /// It leaves out the sRGB encoding.
    linear: Arc<Shader>,
}

impl CustomProgram {
    pub fn build(text: &str) -> Result<Self, Failure> {
        let build = || {
            let module = Module::checked(&[text, CUSTOM, COVER, SRGB].join("\n"))?;
            let compile = |stage, name| {
                module.compile(Stage { stage, entry_point: Some(name), constants: &[] }).map(Arc::new)
            };
            let linear = compile(ShaderStage::Fragment, "custom_linear")?;
            if !linear.slots.iter().all(|place| place.group < 2 && place.binding == 0) {
                return Err(Obstacle::unsupported("an effect cannot have bindings of its own"));
            }
            Ok(Self {
                vertex: compile(ShaderStage::Vertex, "cover")?,
                fragment: compile(ShaderStage::Fragment, "custom_main")?,
                linear,
            })
        };
        build().map_err(|obstacle| (obstacle.line.map(|line| line as usize), obstacle.message))
    }

    /// What its two groups hold.
    pub fn resources(record: &EffectRecord, input: &ColorImage) -> Result<[Arc<[Resource]>; 2], Obstacle> {
        let record = BufferRange::whole(Buffer::holding(bytemuck::bytes_of(record)));
        let view = TextureView::holding(input.size, input.pixels.as_flattened())?;
        Ok([Arc::new([Resource::Buffer(record)]), Arc::new([Resource::Texture(Arc::new(view))])])
    }

    /// Whether each pixel can be bounded by itself, which a derivative rules out.
    pub fn can_be_bounded(&self) -> bool {
        !self.linear.has_collectives()
    }

    pub fn bounds(&self, record: &EffectRecord, input: Input<'_>) -> Result<CustomBounds, BackendError> {
        let [low, high] = input.colors()?.map(|end| {
            let groups = Self::resources(record, &end.color).map_err(BackendError::refused)?;
            Ok::<_, BackendError>(BoundShader::new(self.linear.clone(), |place| {
                groups[place.group as usize].clone()
            }))
        });
        Ok(CustomBounds(Bounder::new([low?, high?])))
    }
}

/// The colours that any device may give the effect, for any input within its range.
pub(crate) struct CustomBounds(Bounder);

impl CustomBounds {
    pub fn at(&self, pixel: [i32; 2]) -> [Interval<f32>; 4] {
        let outputs = self.0.run(|port| match (port.signal, port.component as usize) {
            (Signal::Position, axis @ 0..2) => Bound::Exact((pixel[axis] as f32 + 0.5).to_bits()),
            // The shift from the target to the source.
            _ => Bound::Exact(0),
        });
        [0, 1, 2, 3].map(|channel| outputs[channel].interval().max(0.0.into()).min(1.0.into()))
    }
}
