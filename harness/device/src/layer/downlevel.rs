//! The errors that wgpu raises on a device that lacks some downlevel flags.
//!
//! The twin can be given a platform's limits and features, but wgpu's `noop` backend always has every flag. So the
//! conditions are here, and the errors are wgpu's own types. A flag that a platform's limits already enforce has none.

use std::error::Error;
use std::sync::atomic::Ordering::Relaxed;

use super::context::Context;
use super::engine::command::{Command, PassCommand};
use super::engine::resource::TextureView;
use super::engine::shader::{Module, Resource};
use super::wgpu::wgc::device::MissingDownlevelFlags;
use super::wgpu::{self, BufferUsages, DownlevelFlags};

impl Context {
    /// Raises a validation error in wgpu's layout. A lost device raises none.
    pub(super) fn refuse(
        &self,
        call: &str,
        label: wgpu::Label<'_>,
        cause: impl Into<Box<dyn Error + Send + Sync>>,
    ) {
        let source = cause.into();
        let description = describe("Validation Error", call, label, &source.to_string());
        if !self.is_lost.load(Relaxed) {
            self.raise(wgpu::Error::Validation { source, description });
        }
    }

    /// Says whether the device has the flags that a call needs, and raises wgpu's error if not.
    pub(super) fn require_flags(
        &self,
        call: &str,
        label: wgpu::Label<'_>,
        needed: impl FnOnce() -> DownlevelFlags,
    ) -> bool {
        let offered = self.capabilities.downlevel_flags;
        let missing = if offered.is_all() { DownlevelFlags::empty() } else { needed() - offered };
        if !missing.is_empty() {
            self.refuse(call, label, MissingDownlevelFlags(missing));
        }
        missing.is_empty()
    }
}

pub(super) fn describe(title: &str, call: &str, label: wgpu::Label<'_>, cause: &str) -> String {
    let label = label.filter(|label| !label.is_empty()).map(|label| format!(", label = '{label}'"));
    format!("{title}\n\nCaused by:\n  In {call}{}\n    {cause}\n", label.unwrap_or_default())
}

fn needed_if(condition: bool, flag: DownlevelFlags) -> DownlevelFlags {
    if condition { flag } else { DownlevelFlags::empty() }
}

pub(super) fn of_buffer(descriptor: &wgpu::BufferDescriptor<'_>) -> DownlevelFlags {
    needed_if(descriptor.usage.contains(BufferUsages::INDIRECT), DownlevelFlags::INDIRECT_EXECUTION)
}

pub(super) fn of_buffer_copy(from: BufferUsages, to: BufferUsages) -> DownlevelFlags {
    let others =
        BufferUsages::VERTEX | BufferUsages::UNIFORM | BufferUsages::INDIRECT | BufferUsages::STORAGE;
    let usages = from | to;
    let mixes_indices = usages.contains(BufferUsages::INDEX) && usages.intersects(others);
    needed_if(mixes_indices, DownlevelFlags::UNRESTRICTED_INDEX_BUFFER)
}

pub(super) fn of_texture(descriptor: &wgpu::TextureDescriptor<'_>) -> DownlevelFlags {
    let has_other_format = descriptor.view_formats.iter().any(|format| *format != descriptor.format);
    let needed = needed_if(has_other_format, DownlevelFlags::VIEW_FORMATS);
    since_31! {
        let layers = descriptor.size.depth_or_array_layers;
        let needed = needed | match descriptor.texture_binding_view_dimension {
            Some(wgpu::TextureViewDimension::D2) if layers != 1 => DownlevelFlags::ARBITRARY_BINDING_VIEW_DIMENSIONS,
            Some(wgpu::TextureViewDimension::Cube) if layers != 6 => DownlevelFlags::ARBITRARY_BINDING_VIEW_DIMENSIONS,
            Some(wgpu::TextureViewDimension::CubeArray) => DownlevelFlags::CUBE_ARRAY_TEXTURES,
            _ => DownlevelFlags::empty(),
        };
    }
    needed
}

since_31! {
    /// OpenGL fixes a texture's dimension when it is made, so every view that is bound must have that one.
    pub(super) fn of_binding(resource: &Resource) -> DownlevelFlags {
        use wgpu::{TextureDimension, TextureViewDimension};
        let Resource::Texture(view) = resource else { return DownlevelFlags::empty() };
        let texture = &view.texture.shape;
        let default = match texture.dimension {
            TextureDimension::D1 => TextureViewDimension::D1,
            TextureDimension::D2 if texture.size.depth_or_array_layers == 1 => TextureViewDimension::D2,
            TextureDimension::D2 => TextureViewDimension::D2Array,
            TextureDimension::D3 => TextureViewDimension::D3,
        };
        let differs = view.shape.dimension.unwrap_or(default) != texture.binding_dimension.unwrap_or(default);
        needed_if(differs, DownlevelFlags::ARBITRARY_BINDING_VIEW_DIMENSIONS)
    }
}

until_30! {
    /// wgpu 30 guesses a texture's dimension on OpenGL, and refuses no view.
    pub(super) fn of_binding(_: &Resource) -> DownlevelFlags {
        DownlevelFlags::empty()
    }
}

/// Returns the flags without which naga's validator refuses a module.
pub(super) fn of_shader(module: &Module) -> DownlevelFlags {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let flags = [
        (DownlevelFlags::MULTISAMPLED_SHADING, Capabilities::MULTISAMPLED_SHADING),
        (DownlevelFlags::CUBE_ARRAY_TEXTURES, Capabilities::CUBE_ARRAY_TEXTURES),
    ];
    since_31! {
        let flags = [flags[0], flags[1], (DownlevelFlags::LINEAR_INTERPOLATION, Capabilities::LINEAR_INTERPOLATION)];
    }
    let ir = module.to_ir();
    let is_valid = |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(&ir).is_ok();
    let needed = flags.into_iter().filter(|&(_, capability)| !is_valid(Capabilities::all() - capability));
    // A module of wgpu 30 may break a later naga's rules, and then says nothing of any flag.
    if is_valid(Capabilities::all()) {
        needed.map(|(flag, _)| flag).collect()
    } else {
        DownlevelFlags::empty()
    }
}

pub(super) fn of_render_pipeline(descriptor: &wgpu::RenderPipelineDescriptor<'_>) -> DownlevelFlags {
    let targets = descriptor.fragment.iter().flat_map(|fragment| fragment.targets).flatten();
    let mut states = targets.map(|target| (target.blend, target.write_mask));
    let first = states.next();
    let blends_apart = states.any(|state| Some(state) != first);
    let clamps_bias = descriptor.depth_stencil.as_ref().is_some_and(|state| state.bias.clamp != 0.0);
    needed_if(blends_apart, DownlevelFlags::INDEPENDENT_BLEND)
        | needed_if(clamps_bias, DownlevelFlags::DEPTH_BIAS_CLAMP)
}

/// The twin must have accepted the command.
pub(super) fn of_command(command: &Command) -> DownlevelFlags {
    match command {
        Command::BufferToTexture { to: part, .. }
        | Command::WriteTexture { to: part, .. }
        | Command::TextureToBuffer { from: part, .. } => needed_if(
            part.texture.shape.format.is_depth_stencil_format(),
            DownlevelFlags::DEPTH_TEXTURE_AND_BUFFER_COPIES,
        ),
        Command::Pass { targets: Some(targets), commands, .. } => {
            let is_bound = targets.depth_stencil.as_ref().is_some_and(|depth| binds(commands, &depth.view));
            needed_if(is_bound, DownlevelFlags::READ_ONLY_DEPTH_STENCIL)
        }
        _ => DownlevelFlags::empty(),
    }
}

/// Says whether a pass binds any view that includes the level and the layer of its attachment.
fn binds(commands: &[PassCommand], attachment: &TextureView) -> bool {
    let is_attachment =
        |resource: &Resource| matches!(resource, Resource::Texture(view) if view.overlaps(attachment));
    commands.iter().any(|command| match command {
        PassCommand::SetBindGroup { group: Some(group), .. } => {
            group.entries.values().any(|elements| elements.iter().any(is_attachment))
        }
        PassCommand::Bundle(commands) => binds(commands, attachment),
        _ => false,
    })
}
