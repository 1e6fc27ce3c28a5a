//! What only WebGL 2 refuses of a pipeline's shaders: a buffer of an odd size, and whatever GLSL ES 3.00 cannot say.

use std::borrow::Cow;
use std::num::NonZeroU32;

use naga::back::glsl;
use naga::back::pipeline_constants::process_overrides;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use super::context::Context;
use super::engine::command::RenderPipeline;
use super::engine::shader::EntryPoint;
use super::{downlevel, wgpu};

since_31! { use super::wgpu::wgc::pipeline::RenderError; }
until_30! { use super::wgpu::wgc::pipeline::CreateRenderPipelineError as RenderError; }

const CALL: &str = "Device::create_render_pipeline";
const BUFFER_ALIGNMENT: u32 = 16;

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Unaligned(RenderError),
    #[error("Internal error in {stage:?} shader: it cannot be written as GLSL ES 3.00 for WebGL 2: {cause}")]
    Unwritable { stage: naga::ShaderStage, cause: String },
}

impl Context {
    /// Says whether WebGL 2 can have a pipeline that the twin has accepted, and raises wgpu's error if not.
    pub(super) fn suits_webgl(&self, pipeline: &RenderPipeline) -> bool {
        let mut shaders = [&pipeline.vertex].into_iter().chain(&pipeline.fragment);
        let Err(refusal) = shaders.try_for_each(|shader| check(&shader.entry_point, pipeline.multiview_mask))
        else {
            return true;
        };
        let label = Some(pipeline.label.as_str());
        match refusal {
            Refusal::Unaligned(cause) => self.refuse(CALL, label, cause),
            Refusal::Unwritable { .. } => {
                let description = downlevel::describe("Internal Error", CALL, label, &refusal.to_string());
                self.raise(wgpu::Error::Internal { source: Box::new(refusal), description });
            }
        }
        false
    }
}

fn check(entry_point: &EntryPoint, multiview_mask: Option<NonZeroU32>) -> Result<(), Refusal> {
    let EntryPoint { module, stage, name, constants } = entry_point;
    let unwritable =
        |cause: &dyn std::error::Error| Refusal::Unwritable { stage: *stage, cause: cause.to_string() };
    let ir = module.to_ir();
    let info = Validator::new(ValidationFlags::empty(), Capabilities::all()).validate(&ir);
    let info = info.map_err(|cause| unwritable(&cause))?;
    let constants = constants.iter().cloned().collect();
    let (ir, info): (Cow<'_, _>, Cow<'_, _>) =
        process_overrides(&ir, &info, Some((*stage, name)), &constants)
            .map_err(|cause| unwritable(&cause))?;
    check_buffer_sizes(&ir, &info, entry_point)?;

    // These are the options that wgpu gives naga there.
    let options = glsl::Options {
        version: glsl::Version::Embedded { version: 300, is_webgl: true },
        writer_flags: glsl::WriterFlags::ADJUST_COORDINATE_SPACE | glsl::WriterFlags::FORCE_POINT_SIZE,
        ..Default::default()
    };
    let pipeline = glsl::PipelineOptions {
        shader_stage: *stage,
        entry_point: name.clone(),
        multiview: multiview_mask.and_then(|mask| NonZeroU32::new(mask.get().count_ones())),
    };
    let writer = glsl::Writer::new(String::new(), &ir, &info, &options, &pipeline, Default::default());
    writer.and_then(|mut writer| writer.write()).map(drop).map_err(|cause| unwritable(&cause))
}

fn check_buffer_sizes(ir: &naga::Module, info: &ModuleInfo, entry_point: &EntryPoint) -> Result<(), Refusal> {
    let is_wanted =
        |entry: &naga::EntryPoint| entry.stage == entry_point.stage && entry.name == entry_point.name;
    let uses =
        info.get_entry_point(ir.entry_points.iter().position(is_wanted).expect("it has been compiled"));
    for (handle, global) in ir.global_variables.iter() {
        let Some(naga::ResourceBinding { group, binding }) = global.binding else { continue };
        if global.space != naga::AddressSpace::Uniform || uses[handle].is_empty() {
            continue;
        }
        let size = ir.types[global.ty].inner.size(ir.to_ctx());
        if !size.is_multiple_of(BUFFER_ALIGNMENT) {
            return Err(Refusal::Unaligned(RenderError::UnalignedShader {
                group,
                binding,
                size: size.into(),
            }));
        }
    }
    Ok(())
}
