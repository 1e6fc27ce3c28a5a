//! Render bundles.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

use super::context::Context;
use super::draws::{self, Call, TwinCall};
use super::engine::command::{DrawCall, PassCommand};
use super::format_features::sample_counts::{self, SampleCountMismatch};
use super::wgpu::custom::*;
use super::{SliceSize, Twinned, wgpu};

pub(super) type Bundle = Twinned<wgpu::RenderBundle, Recorded>;

#[derive(Debug)]
pub(super) struct Recorded {
    pub commands: Arc<[PassCommand]>,
    /// The twin may have been told another count.
    sample_count: u32,
    /// Whether one of its pipelines has another count.
    is_refused: bool,
}

impl Recorded {
    /// Says why a pass with this sample count cannot run it.
    pub fn mismatch(&self, targets: u32) -> Option<SampleCountMismatch> {
        if self.is_refused {
            return Some(SampleCountMismatch::InvalidBundle);
        }
        (self.sample_count != targets)
            .then_some(SampleCountMismatch::Bundle { targets, bundle: self.sample_count })
    }
}

impl RenderBundleInterface for Bundle {}

#[derive(Debug)]
#[allow(dead_code, reason = "wgpu 30's bundles have no debug groups")]
enum BundleCall {
    Shared(TwinCall),
    PushDebugGroup(String),
    PopDebugGroup,
}

#[derive(Debug)]
pub(super) struct BundleEncoder {
    context: Arc<Context>,
    features: wgpu::Features,
    label: Option<String>,
    color_formats: Vec<Option<wgpu::TextureFormat>>,
    depth_stencil: Option<wgpu::RenderBundleDepthStencil>,
    sample_count: u32,
    multiview: Option<NonZeroU32>,
    twin_calls: Vec<BundleCall>,
    commands: Vec<PassCommand>,
}

impl BundleEncoder {
    pub fn new(context: &Arc<Context>, descriptor: &wgpu::RenderBundleEncoderDescriptor<'_>) -> Self {
        // wgpu judges the descriptor now, and the twin that records is made only at the end.
        drop(context.device.create_render_bundle_encoder(descriptor));
        Self {
            context: context.clone(),
            features: context.device.features(),
            label: descriptor.label.map(String::from),
            color_formats: descriptor.color_formats.into(),
            depth_stencil: descriptor.depth_stencil,
            sample_count: descriptor.sample_count,
            multiview: descriptor.multiview,
            twin_calls: Vec::new(),
            commands: Vec::new(),
        }
    }

    fn record(&mut self, (twin, own): Call) {
        self.twin_calls.push(BundleCall::Shared(twin));
        self.commands.extend(own);
    }
}

impl RenderBundleEncoderInterface for BundleEncoder {
    draws::shared_methods!();

    fn finish(self, descriptor: &wgpu::RenderBundleDescriptor<'_>) -> DispatchRenderBundle {
        let shape = wgpu::RenderBundleEncoderDescriptor {
            label: self.label.as_deref(),
            color_formats: &self.color_formats,
            depth_stencil: self.depth_stencil,
            sample_count: self.sample_count,
            multiview: self.multiview,
        };
        let formats =
            self.color_formats.iter().flatten().copied().chain(self.depth_stencil.map(|one| one.format));
        let sample_count = self.context.format_features.sample_count_for_twin(self.sample_count, formats);
        let shape = wgpu::RenderBundleEncoderDescriptor { sample_count, ..shape };
        let mut twin = self.context.quietly(|| self.context.device.create_render_bundle_encoder(&shape));
        for call in &self.twin_calls {
            if let BundleCall::Shared(call) = call {
                call.apply_to_bundle(&mut twin);
            }
            since_31! {
                match call {
                    BundleCall::Shared(_) => {}
                    BundleCall::PushDebugGroup(label) => twin.push_debug_group(label),
                    BundleCall::PopDebugGroup => twin.pop_debug_group(),
                }
            }
        }
        let (twin, is_valid) = self.context.checked(|| twin.finish(descriptor));
        let mut own =
            Recorded { commands: self.commands.into(), sample_count: self.sample_count, is_refused: false };
        if is_valid && let Err(mismatch) = sample_counts::check_pipelines(&own.commands, own.sample_count) {
            self.context.refuse("RenderBundleEncoder::finish", descriptor.label, mismatch);
            own.is_refused = true;
        }
        DispatchRenderBundle::custom(Bundle { twin, own: Some(own), _counted: None })
    }

    fn finish_boxed(self: Box<Self>, descriptor: &wgpu::RenderBundleDescriptor<'_>) -> DispatchRenderBundle {
        (*self).finish(descriptor)
    }

    since_31! {
        fn insert_debug_marker(&mut self, _: &str) {}

        fn push_debug_group(&mut self, label: &str) {
            self.twin_calls.push(BundleCall::PushDebugGroup(label.into()));
        }

        fn pop_debug_group(&mut self) {
            self.twin_calls.push(BundleCall::PopDebugGroup);
        }
    }
}
