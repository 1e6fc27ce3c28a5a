//! Plans as text.

use std::fmt::{self, Display, Formatter};

use super::{
    Backdrop, Creation, Draw, EffectPass, FramePlan, ImageFormat, Omission, Pass, Reason, ScenePass, Source,
    Step,
};
use crate::viewports::Skip;

impl Display for FramePlan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for creation in &self.creations {
            writeln!(f, "create {creation}")?;
        }
        for writes in Vec::from_iter(self.writes()).chunk_by(|a, b| a.buffer == b.buffer) {
            let bytes: usize = writes.iter().map(|write| write.bytes.len()).sum();
            writeln!(f, "write {}: {bytes} bytes in {}", writes[0].buffer, counted(writes.len(), "range"))?;
        }
        for pass in &self.passes {
            match pass {
                Pass::Scene(scene) => explain_scene(f, scene)?,
                Pass::Effect(effect) => explain_effect(f, effect)?,
                Pass::Copy(copy) => writeln!(f, "copy {} ({}) to {}", copy.from, copy.rect, copy.to)?,
            }
        }
        for (image, buffer) in &self.readbacks {
            writeln!(f, "read {image} into {buffer}")?;
        }
        for (window, image) in &self.presents {
            writeln!(f, "present {image} on window {window:?}")?;
        }
        for handle in &self.releases {
            writeln!(f, "release {handle}")?;
        }
        self.omissions.iter().try_for_each(|omission| writeln!(f, "{omission}"))
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn named(step: &Step) -> String {
    match step {
        Step { name: Step::SCENE, eye: 0, view, .. } => format!("view {view:?}"),
        _ => format!("{step} of {:?}", step.view),
    }
}

fn explain_effect(f: &mut Formatter<'_>, pass: &EffectPass) -> fmt::Result {
    write!(f, "compute {} into {} ({})", named(&pass.step), pass.target, pass.rect)?;
    for (image, place) in pass.inputs.iter().zip(0..) {
        write!(f, ", {}{image}", if place == 0 { "from " } else { "" })?;
    }
    writeln!(f)
}

fn explain_scene(f: &mut Formatter<'_>, pass: &ScenePass) -> fmt::Result {
    let target = pass.target.map(|target| format!("{target} ({})", pass.rect));
    let outputs: Vec<_> =
        target.into_iter().chain(pass.surfaces.map(|surfaces| surfaces.to_string())).collect();
    write!(f, "draw {} into {}", named(&pass.step), outputs.join(" and "))?;
    if pass.multisampled {
        f.write_str(", with 4 samples")?;
    }
    pass.shadow_maps.iter().try_for_each(|map| write!(f, ", shadowed by {map}"))?;
    match pass.backdrop {
        Backdrop::Color(color) => writeln!(f, ", over {color:?}")?,
        Backdrop::Image(image) => writeln!(f, ", over {image}")?,
    }
    for draws in pass.draws.chunk_by(|a, b| a.model == b.model) {
        let triangles =
            |keep: fn(&&Draw) -> bool| draws.iter().filter(keep).map(|d| d.geometry.triangles as usize).sum();
        write!(
            f,
            "  model {:?}: {} in {}",
            draws[0].model,
            counted(triangles(|_| true), "triangle"),
            counted(draws.len(), "draw")
        )?;
        match triangles(|draw| draw.blended) {
            0 => {}
            blended => write!(f, ", {blended} blended")?,
        }
        for draw in draws {
            if let Some(Source::View(image, _)) = draw.paint {
                write!(f, ", showing {image}")?;
            }
        }
        writeln!(f)?;
    }
    Ok(())
}

impl Display for Creation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mesh(id, mesh) => write!(f, "{id}: {}", counted(mesh.triangle_count(), "triangle")),
            Self::Texture(id, texture) => write!(f, "{id}: {texture:?}"),
            Self::Image(id, descriptor) => {
                let format = match descriptor.format {
                    ImageFormat::Color(order) => order.name(),
                    ImageFormat::Sampled => "sampled",
                    ImageFormat::Surfaces => "ids and depth",
                    ImageFormat::Floats => "floats",
                };
                write!(f, "{id}: {} {format}", descriptor.size)
            }
            Self::Buffer(id, size_bytes) => write!(f, "{id}: {size_bytes} bytes"),
            Self::Program(id) => id.fmt(f),
            Self::Readback(id, size) => write!(f, "{id}: {size}"),
        }
    }
}

impl Display for Omission {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.model {
            Some(model) => write!(f, "skip model {model:?} in view {:?}: {}", self.view, self.reason),
            None => write!(f, "skip view {:?}: {}", self.view, self.reason),
        }
    }
}

impl Display for Reason {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Viewport(Skip::Disabled) => "its update mode is disabled",
            Self::Viewport(Skip::Hidden) => "it is hidden",
            Self::Viewport(Skip::Empty) => "its width or height is zero",
            Self::Viewport(Skip::Unused) => "nothing uses its picture",
            Self::Viewport(Skip::ParentNotDrawn) => "its parent is not drawn",
            Self::Paused => "its camera is paused",
            Self::Closed => "its camera is closed",
            Self::Failed(cause) => return write!(f, "it failed: {cause}"),
            Self::TargetAbsent => "the target that it follows is absent",
            Self::NoCamera => "no camera has its rank, so only its background is drawn",
            Self::SeveralEyes => "it has several eyes, so its canvases are not drawn",
            Self::SwitchedOff => "it is switched off",
            Self::NotVisible => "its manual flag is off",
            Self::NotMarked => "the host did not mark it",
            Self::TooFar => "it is past its distance limit",
            Self::OutOfView => "it is out of view",
        })
    }
}
