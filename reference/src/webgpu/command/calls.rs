//! A pass as a list of draws or dispatches, each with all that was set for it.

use std::sync::Arc;

use super::{Command, Compiled, ComputePipeline, DrawCall, PassCommand, PassState, RenderPipeline};
use crate::webgpu::shader::Shader;

pub enum Work<'a> {
    Draw(&'a Compiled<RenderPipeline>, DrawCall),
    /// With its counts of workgroups.
    Dispatch(&'a Compiled<ComputePipeline>, [u32; 3]),
}

pub struct Call<'a> {
    /// In its pass, from 0.
    pub number: u32,
    pub state: &'a PassState<'a>,
    pub work: Work<'a>,
    /// One indirect command may make many calls.
    pub command: &'a PassCommand,
}

impl Call<'_> {
    pub fn is_indirect(&self) -> bool {
        !matches!(self.command, PassCommand::Draw(_) | PassCommand::Dispatch(_))
    }

    pub fn shaders(&self) -> Vec<&Arc<Shader>> {
        match self.work {
            Work::Draw(Ok(pipeline), _) => [&pipeline.vertex].into_iter().chain(&pipeline.fragment).collect(),
            Work::Dispatch(Ok(pipeline), _) => vec![&pipeline.shader],
            _ => Vec::new(),
        }
    }
}

impl Command {
    /// An indirect call has the arguments that its buffer holds when it is visited.
    pub fn for_each_call(&self, mut visit: impl FnMut(&Call<'_>)) {
        let Self::Pass { commands, .. } = self else { return };
        let mut numbers = 0..;
        PassState::default().walk(commands, &mut |state, command| {
            let draws =
                command.calls().into_iter().filter_map(|call| Some(Work::Draw(state.render_pipeline?, call)));
            let dispatch = state.compute_pipeline.zip(command.workgroups());
            let works = draws.chain(dispatch.map(|(pipeline, counts)| Work::Dispatch(pipeline, counts)));
            for (work, number) in works.zip(&mut numbers) {
                visit(&Call { number, state, work, command });
            }
        });
    }

    pub fn with_call<T>(&self, number: u32, mut look: impl FnMut(&Call<'_>) -> T) -> Option<T> {
        let mut seen = None;
        self.for_each_call(|call| {
            if call.number == number {
                seen = Some(look(call));
            }
        });
        seen
    }
}
