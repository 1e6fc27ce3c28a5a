//! A scene's own WGSL, built as the wgpu backend builds it.

use std::sync::Arc;

use naga::ShaderStage;
use viewproof_core::plan::EffectRecord;
use viewproof_core::private::wgsl::{COVER, CUSTOM, Failure, SRGB};

use crate::scene::image::ColorImage;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::{Buffer, BufferRange, TextureView};
use crate::webgpu::shader::{Module, Resource, Shader, Stage};

pub(crate) struct CustomProgram {
    pub vertex: Arc<Shader>,
    pub fragment: Arc<Shader>,
    /// It leaves out the sRGB encoding.
    pub linear: Arc<Shader>,
}

impl CustomProgram {
    pub fn build(text: &str) -> Result<Self, Failure> {
        let build = || {
            let module =
                Arc::new(Module::checked(&[text, CUSTOM, COVER, SRGB].join("\n"), Default::default())?);
            let compile = |stage, name| {
                module.compile(Stage { stage, entry_point: Some(name), constants: &[] }).map(Arc::new)
            };
            let linear = compile(ShaderStage::Fragment, "custom_linear")?;
            if !linear.slots.iter().all(|place| place.group < 2 && place.binding == 0) {
                return Err(ExecutionError::unsupported("an effect cannot have bindings of its own"));
            }
            Ok(Self {
                vertex: compile(ShaderStage::Vertex, "cover")?,
                fragment: compile(ShaderStage::Fragment, "custom_main")?,
                linear,
            })
        };
        build().map_err(|error| (error.line.map(|line| line as usize), error.message))
    }

    /// What its two groups hold.
    pub fn resources(
        record: &EffectRecord,
        input: &ColorImage,
    ) -> Result<[Arc<[Resource]>; 2], ExecutionError> {
        let record = BufferRange::whole(Buffer::holding(bytemuck::bytes_of(record)));
        let view = TextureView::holding(input.size, input.pixels.as_flattened())?;
        Ok([Arc::new([Resource::Buffer(record)]), Arc::new([Resource::Texture(Arc::new(view))])])
    }
}
