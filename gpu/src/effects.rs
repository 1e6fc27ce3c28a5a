//! The pipelines and bind groups of effects, with users' own shaders.

use std::collections::HashMap;

use viewproof_core::backend::BackendError;
use viewproof_core::model::Filter;
use viewproof_core::plan::{CustomEffect, Effect, EffectPass, Handle, ImageId, ProgramId};
use viewproof_core::private::Table;
use viewproof_core::private::wgsl::{self, COVER, CUSTOM};
use viewproof_core::shaders::{Program, ShaderError};
use wgpu::{BindGroup, BindingResource, Device, PipelineLayout, RenderPipeline, TextureFormat};

use crate::errors::catching;
use crate::formats::{COLOR, WORDS};
use crate::layouts::{Layouts, bind, pipeline_layout};
use crate::resources::{GpuImage, Resources};
use crate::shaders::{self, EFFECTS, cover_pipeline};

/// The entry point, the format that it writes, and how many inputs are colours.
type Key = (&'static str, TextureFormat, usize);

pub(crate) struct Effects {
    device: Device,
    layout: PipelineLayout,
    pipelines: HashMap<Key, RenderPipeline>,
    inputs: HashMap<Vec<ImageId>, BindGroup>,
    /// Each is `None` until a pass first uses it.
    pub programs: Table<ProgramId, Option<Program<RenderPipeline>>>,
    /// Builds that failed, for the next poll.
    pub failures: Vec<(ProgramId, ShaderError)>,
    pub builds: u64,
}

impl Effects {
    pub fn new(device: &Device, layouts: &Layouts) -> Self {
        let layout =
            pipeline_layout(device, &[&layouts.record, &layouts.effect_inputs, &layouts.frame_words]);
        Self {
            device: device.clone(),
            layout,
            pipelines: Default::default(),
            inputs: Default::default(),
            programs: Default::default(),
            failures: Default::default(),
            builds: 0,
        }
    }

    pub fn release(&mut self, handle: Handle) {
        match handle {
            Handle::Image(id) => self.inputs.retain(|inputs, _| !inputs.contains(&id)),
            Handle::Program(id) => drop(self.programs.take(id)),
            _ => {}
        }
    }

    /// A pipeline whose build failed stays invalid, so none is kept after an error.
    pub fn forget(&mut self) {
        self.pipelines.clear();
    }

    /// The pass's pipeline, and the bind group of its inputs.
    pub fn prepare(
        &mut self,
        pass: &EffectPass,
        resources: &Resources,
    ) -> Result<(RenderPipeline, BindGroup), BackendError> {
        let inputs = pass.inputs.iter().map(|id| resources.images.get(*id)).collect::<Result<Vec<_>, _>>()?;
        let (words, colors): (Vec<&GpuImage>, Vec<&GpuImage>) =
            inputs.into_iter().partition(|image| image.texture().format() == WORDS);
        let group = self.inputs.entry(pass.inputs.clone()).or_insert_with(|| {
            let color = |index: usize| colors.get(index).copied().unwrap_or(&resources.no_texture);
            let word = |index: usize| words.get(index).copied().unwrap_or(&resources.no_words);
            let images = [color(0), color(1), color(2), word(0), word(1)];
            bind(
                &self.device,
                &resources.layouts.effect_inputs,
                images.map(|image| BindingResource::TextureView(&image.view)),
            )
        });
        let group = group.clone();
        let entry = match &pass.effect {
            Effect::Place(Filter::Nearest) => "place_nearest",
            Effect::Place(Filter::Linear) => "place_linear",
            Effect::Composite => "composite",
            Effect::Velocity => "velocity",
            Effect::Taa => "taa",
            Effect::MotionBlur => "motion_blur",
            Effect::Grade => "grade",
            Effect::Light => "light",
            Effect::DistanceField => "distance_field",
            Effect::Custom(custom) => match self.custom(custom)? {
                Some(pipeline) => return Ok((pipeline, group)),
                None => "place_nearest",
            },
            other => {
                return Err(BackendError::refused(format_args!("the wgpu backend cannot run {other:?}")));
            }
        };
        let format = resources.images.get(pass.target)?.texture().format();
        let values = [("COLOR_INPUTS", colors.len() as i32)];
        let pipeline = self.pipelines.entry((entry, format, colors.len())).or_insert_with(|| {
            self.builds += 1;
            let module = shaders::module(&self.device, &[&shaders::specialized(&EFFECTS, &values), COVER]);
            cover_pipeline(&self.device, &self.layout, (&module, entry), Some(format))
        });
        Ok((pipeline.clone(), group))
    }

    /// The last good build, if there has been one.
    fn custom(&mut self, custom: &CustomEffect) -> Result<Option<RenderPipeline>, BackendError> {
        let program = self.programs.get_mut(custom.program)?;
        let built = wgsl::refresh(program, custom, |text| {
            self.builds += 1;
            build(&self.device, &self.layout, text)
        });
        self.failures.extend(built.err().map(|error| (custom.program, error)));
        Ok(program.as_ref().and_then(Program::current).cloned())
    }
}

fn build(device: &Device, layout: &PipelineLayout, text: &str) -> Result<RenderPipeline, wgsl::Failure> {
    let mut messages = Vec::new();
    let built = catching(device, || {
        let module = shaders::module(device, &[text, CUSTOM, COVER]);
        messages = pollster::block_on(module.get_compilation_info()).messages;
        Ok(cover_pipeline(device, layout, (&module, "custom_main"), Some(COLOR)))
    });
    built.map_err(|error| {
        let first =
            messages.iter().find(|message| message.message_type == wgpu::CompilationMessageType::Error);
        let Some(first) = first else { return (None, error.to_string()) };
        let line = first.location.map(|location| location.line_number as usize);
        (line, first.message.trim().trim_start_matches("Shader '' ").to_owned())
    })
}
