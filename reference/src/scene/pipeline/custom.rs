//! Draws a scene's own WGSL, as one WebGPU pass.

use std::sync::Arc;

use viewproof_core::Rect;
use viewproof_core::plan::EffectRecord;
use wgpu_types::TextureFormat;

use crate::number::Rasterizer;
use crate::scene::image::{ColorImage, StoredImage};
use crate::scene::shading::custom::CustomProgram;
use crate::webgpu::command::{
    BindGroup, ColorAttachment, Command, DrawCall, PassCommand, RenderPipeline, RenderTargets,
};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::Executor;
use crate::webgpu::finding::Finding;
use crate::webgpu::resource::TextureView;

/// `cover` takes this instance as no shift from the target to the source.
const UNSHIFTED: u32 = 0x4000 << 15 | 0x4000;

/// Draws the effect, and returns its findings. The target is left as it was if one of those says that work was not run.
pub(crate) fn draw_custom(
    rasterizer: Rasterizer,
    checks_portability: bool,
    program: &CustomProgram,
    record: &EffectRecord,
    input: &ColorImage,
    target: &mut StoredImage,
    rect: Rect,
) -> Result<Vec<Finding>, ExecutionError> {
    let shaders = RenderPipeline::new(program.vertex.clone(), Some(program.fragment.clone()));
    let pipeline = RenderPipeline { targets: vec![Some(TextureFormat::Rgba8Unorm.into())], ..shaders };
    let mut commands = vec![PassCommand::SetRenderPipeline(Ok(Arc::new(pipeline)))];
    for (index, resources) in (0..).zip(CustomProgram::resources(record, input)?) {
        let group = BindGroup::new([(0, resources)].into(), Vec::new());
        commands.push(PassCommand::SetBindGroup { index, group: Some(Arc::new(group)), offsets: Vec::new() });
    }
    commands.push(PassCommand::Draw(DrawCall {
        elements: 0..3,
        base_vertex: None,
        instances: UNSHIFTED..UNSHIFTED + 1,
        draw_index: 0,
    }));

    let view = Arc::new(TextureView::holding(rect.size, &[])?);
    let color = ColorAttachment {
        view: view.clone(),
        depth_slice: 0,
        resolve_target: None,
        operations: Default::default(),
    };
    let targets = Some(RenderTargets {
        colors: vec![Some(color)],
        depth_stencil: None,
        occlusion_queries: None,
        multiview_mask: None,
    });
    let pass = Command::Pass { label: String::new(), targets, commands };
    let mut executor = Executor::new(rasterizer, Default::default());
    executor.checks_portability = checks_portability;
    // An effect is short, and someone who edits one should hear of an endless loop at once.
    if !checks_portability && rasterizer.level.is_some() {
        executor.max_steps = Some(1 << 26);
    }
    let mut findings = executor.run(&pass);
    findings.extend(view.findings_when_read());
    if findings.iter().any(Finding::is_work_not_run) {
        return Ok(findings);
    }
    let stride = target.color.size.width() as usize;
    let grid = view.texels(0).expect("it holds colours");
    let rows = target.pixels_for(rect).chunks_mut(stride).skip(rect.y as usize);
    for (y, row) in (0..rect.size.height()).zip(rows) {
        grid.read_row([0, y, 0], row[rect.x as usize..][..rect.size.width() as usize].as_flattened_mut());
    }
    Ok(findings)
}
