//! Which invocation of a pass is the last to write one word or texel.
//!
//! An attachment's texel is answered by its pixel's history. For storage, the pass is run with the shaders of
//! `shader/lower/watching.rs` in place of those that may write there.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use naga::ShaderStage;
use wgpu_types::{ColorWrites, TextureAspect};

use super::history::MAX_FRAGMENTS;
use super::{Fate, Fragment, Invocation};
use crate::webgpu::command::{
    BindGroup, Call, Command, ComputePipeline, Output, PassCommand, RenderPipeline, RenderTargets,
    TextureBox, Work,
};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::Executor;
use crate::webgpu::resource::{Buffer, BufferRange, TextureView};
use crate::webgpu::shader::{Resource, Shader, WATCH_GROUP};

/// Of one draw's fragments at the pixel of a store, this many are traced to find the one that made it.
const MAX_CANDIDATES: usize = 32;

/// The last thing that a pass does to a word or a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// A shader stored it, or a fragment was drawn there.
    Call {
        /// Of the draw or the dispatch.
        number: u32,
        /// It is `None` for a fragment that the pixel's history cannot show.
        invocation: Option<Invocation>,
        /// Of the store, if it was one and the invocation's values are known.
        line: Option<u32>,
    },
    /// The pass cleared it, and drew nothing there.
    Clear,
    /// It was resolved from samples into which the pass drew nothing.
    Resolve,
    /// The pass ended by discarding it.
    Discard,
}

/// The attachment that a texel lies in.
struct Attachment {
    /// It is `None` for depth and stencil.
    slot: Option<usize>,
    view_index: u32,
    /// What is left there if no fragment is drawn.
    fallback: Option<Write>,
}

impl RenderTargets {
    fn attachment_with(&self, texel: &TextureBox) -> Option<Attachment> {
        let view_index_in = |view: &TextureView, slice: u32| {
            let is_level = Arc::ptr_eq(&view.texture, &texel.texture) && view.levels.start == texel.mip_level;
            self.views().find(|index| is_level && view.layers.start + slice + index == texel.origin.z)
        };
        for (slot, color) in self.colors.iter().enumerate() {
            let Some(color) = color else { continue };
            let cleared = color.operations.clear.map(|_| Write::Clear);
            if let Some(view_index) = view_index_in(&color.view, color.depth_slice) {
                return Some(Attachment { slot: Some(slot), view_index, fallback: cleared });
            }
            if let Some(view_index) = color.resolve_target.as_ref().and_then(|view| view_index_in(view, 0)) {
                return Some(Attachment {
                    slot: Some(slot),
                    view_index,
                    fallback: cleared.or(Some(Write::Resolve)),
                });
            }
        }
        let both = self.depth_stencil.as_ref()?;
        let is_stencil = texel.aspect == TextureAspect::StencilOnly;
        let clears = if is_stencil { both.stencil.clear.is_some() } else { both.depth.clear.is_some() };
        Some(Attachment {
            slot: None,
            view_index: view_index_in(&both.view, 0)?,
            fallback: clears.then_some(Write::Clear),
        })
    }

    /// Returns the `view_index` of the view that draws into some texels, if they are an attachment's.
    pub fn view_index_of(&self, texels: &TextureBox) -> Option<u32> {
        self.attachment_with(texels).map(|attachment| attachment.view_index)
    }
}

/// Says whether a pipeline writes a colour slot, or else depth, where a fragment is drawn.
fn writes(pipeline: &RenderPipeline, slot: Option<usize>) -> bool {
    match slot {
        Some(slot) => {
            matches!(pipeline.targets.get(slot), Some(Some(target)) if target.write_mask != ColorWrites::empty())
        }
        None => pipeline.depth_stencil.as_ref().is_some_and(|tests| tests.depth_write_enabled == Some(true)),
    }
}

/// Returns where a resource holds the target, as the operands of a store give it.
fn place_in(resource: &Resource, target: &Output) -> Option<[u32; 3]> {
    Output::of(resource).filter(|whole| whole.overlaps(target))?;
    match (resource, target) {
        (Resource::Buffer(bound), Output::Words(word)) => {
            Some([(word.bytes.start.checked_sub(bound.bytes.start)? / 4) as u32, 0, 0])
        }
        (Resource::Texture(view), Output::Texels(TextureBox { origin, .. })) => {
            Some([origin.x, origin.y, origin.z - view.layers.start])
        }
        _ => None,
    }
}

/// Gives the calls of a pass shaders that tell who writes the target.
struct Watcher<'a> {
    target: &'a Output,
    signature: BufferRange,
    /// The watched form of each shader, by the shader's address.
    shaders: HashMap<usize, Arc<Shader>>,
    /// The call and the stage that each mark stands for, from 1.
    marks: Vec<(u32, ShaderStage)>,
}

impl Watcher<'_> {
    /// Puts the watched form in place of a shader that may write the target, and adds its buffer to the group.
    fn watch(
        &mut self,
        shader: &mut Arc<Shader>,
        call: &Call<'_>,
        number: u32,
        group: &mut BTreeMap<u32, Arc<[Resource]>>,
    ) -> Result<(), ExecutionError> {
        let place_of_slot = |(place, &is_written): (_, &bool)| {
            let resources = call.state.resources(place);
            (0..).zip(resources.iter().filter(|_| is_written)).find_map(|(element, resource)| {
                place_in(resource, self.target).map(|[x, y, z]| [element, x, y, z])
            })
        };
        let places = Vec::from_iter(shader.slots.iter().zip(&shader.is_written).map(place_of_slot));
        if places.iter().all(Option::is_none) {
            return Ok(());
        }
        let stage = shader.entry_point.stage;
        self.marks.push((number, stage));
        let places = places.into_iter().flat_map(|place| place.unwrap_or([u32::MAX; 4]));
        let bytes =
            Vec::from_iter([self.marks.len() as u32].into_iter().chain(places).flat_map(u32::to_le_bytes));
        let buffer = Resource::Buffer(BufferRange::whole(Buffer::holding(&bytes)));
        group.insert(u32::from(stage == ShaderStage::Fragment), Arc::new([buffer]));

        let address = Arc::as_ptr(shader).addr();
        *shader = match self.shaders.get(&address) {
            Some(watched) => watched.clone(),
            None => shader.watched()?,
        };
        self.shaders.insert(address, shader.clone());
        Ok(())
    }

    fn commands(&mut self, call: &Call<'_>, number: u32) -> Result<Vec<PassCommand>, ExecutionError> {
        let mut entries = BTreeMap::new();
        entries.insert(2, Arc::from([Resource::Buffer(self.signature.clone())]));
        let mut commands = call.setting();
        match call.work {
            Work::Draw(Ok(pipeline), _) => {
                let mut pipeline = RenderPipeline::clone(pipeline);
                for shader in [&mut pipeline.vertex].into_iter().chain(&mut pipeline.fragment) {
                    self.watch(shader, call, number, &mut entries)?;
                }
                commands.push(PassCommand::SetRenderPipeline(Ok(pipeline.into())));
            }
            Work::Dispatch(Ok(pipeline), _) => {
                let mut pipeline = ComputePipeline::clone(pipeline);
                self.watch(&mut pipeline.shader, call, number, &mut entries)?;
                commands.push(PassCommand::SetComputePipeline(Ok(pipeline.into())));
            }
            _ => {}
        }
        let group = Some(Arc::new(BindGroup::new(entries, Vec::new())));
        commands.push(PassCommand::SetBindGroup { index: WATCH_GROUP, group, offsets: Vec::new() });
        commands.push(call.action());
        Ok(commands)
    }
}

impl Executor {
    /// Returns `None` if the pass leaves the target alone. That is one word or one texel, and memory must be as the
    /// pass finds it.
    pub fn last_write(&self, pass: &Command, target: &Output) -> Result<Option<Write>, ExecutionError> {
        let outputs = pass.outputs();
        let Some(output) = outputs.iter().find(|output| output.overlaps(target)) else { return Ok(None) };
        if let (Command::Pass { targets: Some(targets), .. }, Output::Texels(texel)) = (pass, target)
            && let Some(attachment) = targets.attachment_with(texel)
        {
            return if pass.discards(output) {
                Ok(Some(Write::Discard))
            } else {
                self.last_fragment(pass, texel, &attachment)
            };
        }
        self.last_store(pass, target)
    }

    fn last_fragment(
        &self,
        pass: &Command,
        texel: &TextureBox,
        attachment: &Attachment,
    ) -> Result<Option<Write>, ExecutionError> {
        let pixel = [texel.origin.x, texel.origin.y];
        let mut writing_draws = Vec::new();
        pass.for_each_call(|call| {
            writing_draws
                .push(matches!(call.work, Work::Draw(Ok(pipeline), _) if writes(pipeline, attachment.slot)));
        });
        let has_written = |fragment: &Fragment| match texel.aspect {
            _ if fragment.view.unwrap_or(0) != attachment.view_index => false,
            // A fragment that fails a test may change the stencil too.
            TextureAspect::StencilOnly => fragment.before.stencil != fragment.after.stencil,
            _ => fragment.fate == Fate::Drawn && writing_draws[fragment.draw as usize],
        };
        let fragments = self.whole_history(pass, pixel)?;
        let last = fragments.iter().rposition(has_written).map(|index| Write::Call {
            number: fragments[index].draw,
            invocation: (index < MAX_FRAGMENTS).then_some(Invocation::Fragment { pixel, index }),
            line: None,
        });
        Ok(last.or(attachment.fallback))
    }

    fn last_store(&self, pass: &Command, target: &Output) -> Result<Option<Write>, ExecutionError> {
        let signature = BufferRange::whole(Buffer::holding(&[0; 16]));
        let mut watcher = Watcher { target, signature, shaders: HashMap::new(), marks: Vec::new() };
        let mut executor = self.fork();
        self.undoing(pass, |_| {
            // A dispatch is made ready only once those before it have written its arguments.
            for (first, part) in (0..).zip(pass.dispatches().unwrap_or_else(|| vec![pass.clone()])) {
                let mut outcome = Ok(());
                let watched =
                    part.rebuilt(|call, commands| match watcher.commands(call, first + call.number) {
                        Ok(own) => commands.extend(own),
                        Err(error) => outcome = Err(error),
                    });
                outcome?;
                executor.run(&watched);
            }
            Ok(())
        })?;
        let [mark, id @ ..] = [0, 1, 2, 3].map(|index| watcher.signature.word(index));
        let Some(&(number, stage)) = mark.checked_sub(1).map(|place| &watcher.marks[place as usize]) else {
            return Ok(None);
        };
        let line_in = |invocation| {
            let (_, trace) = self.trace(pass, invocation).ok()?;
            trace.accesses.iter().rfind(|access| access.writes_to(target)).map(|access| access.line)
        };
        let invocation = match stage {
            ShaderStage::Vertex => Invocation::Vertex { draw: number, vertex: id[0], instance: id[1] },
            ShaderStage::Fragment => {
                let pixel = [id[0], id[1]].map(|word| f32::from_bits(word) as u32);
                let fragments = self.history(pass, pixel)?;
                let is_candidate = |&index: &usize| {
                    fragments[index].draw == number && fragments[index].view.unwrap_or(0) == id[2]
                };
                let found =
                    (0..fragments.len()).rev().filter(is_candidate).take(MAX_CANDIDATES).find_map(|index| {
                        let invocation = Invocation::Fragment { pixel, index };
                        Some((invocation, line_in(invocation)?))
                    });
                let (invocation, line) = found.unzip();
                return Ok(Some(Write::Call { number, invocation, line }));
            }
            _ => Invocation::Compute { dispatch: number, global_id: id },
        };
        Ok(Some(Write::Call { number, invocation: Some(invocation), line: line_in(invocation) }))
    }
}
