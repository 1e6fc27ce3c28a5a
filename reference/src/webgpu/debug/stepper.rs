//! Runs a pass call by call, so that memory can be read between any two, and puts it back afterwards.

use std::sync::Arc;

use crate::webgpu::command::{Call, Command, Output, PassCommand, Work};
use crate::webgpu::counts::SharedWork;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::{Context, Executor};

/// All that a pass may write. It is put back when this is dropped.
struct Saved(Vec<(Output, Vec<u32>)>);

impl Saved {
    fn of(pass: &Command) -> Result<Self, ExecutionError> {
        let saved = pass.outputs().into_iter().map(|output| Ok((output.clone(), output.save()?)));
        saved.collect::<Result<_, _>>().map(Self)
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        for (output, words) in &self.0 {
            output.restore(words);
        }
    }
}

impl Executor {
    /// Returns another with the same settings, whose counts and errors are its own.
    pub(super) fn fork(&self) -> Self {
        let mut other = Self::at(self.level, self.freedoms);
        other.max_steps = self.max_steps;
        other
    }

    /// Runs `work`, and then puts back all that the pass may write.
    pub(super) fn undoing<T>(
        &self,
        pass: &Command,
        work: impl FnOnce(Context<'_>) -> Result<T, ExecutionError>,
    ) -> Result<T, ExecutionError> {
        let _saved = Saved::of(pass)?;
        work(self.context(&SharedWork::default()))
    }
}

impl Call<'_> {
    /// Returns the commands that set all that it is given.
    pub(super) fn setting(&self) -> Vec<PassCommand> {
        let state = self.state;
        let mut commands = Vec::from_iter(state.compute_commands());
        if let Work::Draw(pipeline, _) = self.work {
            let dynamic = &state.dynamic;
            commands.push(PassCommand::SetRenderPipeline(pipeline.clone()));
            for (&slot, range) in &state.vertex_buffers {
                commands.push(PassCommand::SetVertexBuffer(slot, range.cloned()));
            }
            if let Some((range, format)) = state.index_buffer {
                commands.push(PassCommand::SetIndexBuffer(range.clone(), format));
            }
            if let Some((rectangle, depths)) = dynamic.viewport {
                commands.push(PassCommand::SetViewport(rectangle, depths));
            }
            if let Some(rectangle) = dynamic.scissor {
                commands.push(PassCommand::SetScissor(rectangle));
            }
            commands.push(PassCommand::SetBlendConstant(dynamic.blend_constant));
            commands.push(PassCommand::SetStencilReference(dynamic.stencil_reference));
        }
        commands
    }

    /// Returns it as a direct call.
    pub(super) fn action(&self) -> PassCommand {
        match &self.work {
            Work::Draw(_, call) => PassCommand::Draw(call.clone()),
            Work::Dispatch(_, counts) => PassCommand::Dispatch(*counts),
        }
    }
}

impl Command {
    /// Returns the same pass with other commands, which `add` gives for each of its calls.
    pub(super) fn rebuilt(&self, mut add: impl FnMut(&Call<'_>, &mut Vec<PassCommand>)) -> Self {
        let Self::Pass { label, targets, .. } = self else { return self.clone() };
        let mut commands = Vec::new();
        self.for_each_call(|call| add(call, &mut commands));
        Self::Pass { label: label.clone(), targets: targets.clone(), commands }
    }

    /// Returns a pass for each dispatch, or `None` for a render pass.
    pub(super) fn dispatches(&self) -> Option<Vec<Self>> {
        let Self::Pass { targets: None, .. } = self else { return None };
        Some(self.steps().into_iter().filter(|step| matches!(step, Self::Pass { .. })).collect())
    }

    /// Returns a pass of only its first calls, which discards nothing.
    ///
    /// An indirect dispatch stays one, since its arguments may be written by those before it.
    pub fn first_calls(&self, count: u32) -> Self {
        let mut pass = self.rebuilt(|call, commands| {
            if call.number < count {
                commands.extend(call.setting());
                commands.push(if let Work::Draw(..) = call.work {
                    call.action()
                } else {
                    call.command.clone()
                });
            }
        });
        if let Some([storing, _]) = pass.with_discards_apart() {
            pass = storing;
        }
        pass
    }

    /// Whether any of its shaders writes a buffer or a texture.
    pub fn has_stores(&self) -> bool {
        let mut has_stores = false;
        self.for_each_call(|call| {
            has_stores |= call.shaders().into_iter().map(Arc::as_ref).any(|shader| shader.has_side_effects())
        });
        has_stores
    }
}

/// Holds memory at a place within a pass, until it is dropped. Memory must be as the pass finds it when this is made.
pub struct Stepper<'a> {
    executor: Executor,
    pass: &'a Command,
    dispatches: Option<Vec<Command>>,
    /// How many calls have run, with what memory held before any had.
    progress: Option<(u32, Saved)>,
}

impl<'a> Stepper<'a> {
    /// It has run nothing yet.
    pub fn new(executor: &Executor, pass: &'a Command) -> Self {
        Self { executor: executor.fork(), pass, dispatches: pass.dispatches(), progress: None }
    }

    /// Makes memory hold what the first `count` calls leave. A render pass has then cleared and resolved, but not discarded.
    pub fn seek(&mut self, count: u32) -> Result<(), ExecutionError> {
        let can_go_on = |done: u32| done == count || done < count && self.dispatches.is_some();
        self.progress.take_if(|(done, _)| !can_go_on(*done));
        let is_new = self.progress.is_none();
        let (done, saved) = match self.progress.take() {
            Some(progress) => progress,
            None => (0, Saved::of(self.pass)?),
        };
        match &self.dispatches {
            Some(dispatches) => {
                for dispatch in dispatches.iter().take(count as usize).skip(done as usize) {
                    self.executor.run(dispatch);
                }
            }
            None if is_new => _ = self.executor.run(&self.pass.first_calls(count)),
            None => {}
        }
        self.progress = Some((count, saved));
        Ok(())
    }

    /// The same for what shaders can read, which spares drawing a pass that stores nothing.
    pub fn seek_bindings(&mut self, count: u32) -> Result<(), ExecutionError> {
        if count == 0 {
            self.progress = None;
        } else if self.dispatches.is_some() || self.pass.has_stores() {
            self.seek(count)?;
        }
        Ok(())
    }

    /// Visits each call, with the arguments that it has in its turn.
    pub fn for_each_call(&mut self, mut visit: impl FnMut(&Call<'_>)) -> Result<(), ExecutionError> {
        let Some(dispatches) = self.dispatches.clone() else {
            self.pass.for_each_call(visit);
            return Ok(());
        };
        for (number, dispatch) in (0..).zip(&dispatches) {
            if dispatch.with_call(0, |call| call.is_indirect()) == Some(true) {
                self.seek_bindings(number)?;
            }
            dispatch.for_each_call(|call| {
                let Work::Dispatch(pipeline, counts) = call.work else { return };
                visit(&Call { number, work: Work::Dispatch(pipeline, counts), ..*call });
            });
        }
        Ok(())
    }
}
