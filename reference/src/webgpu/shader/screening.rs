//! Spares most waves the [taint tracker](super::tracker), which takes several times as long as the accumulator.
//!
//! A wave that starts with no taint runs on the accumulator, and stops at the first instruction that may raise a hazard.
//! If it gets to the end, the taint tracker would have found nothing. If not, it starts again, tracked. So it must
//! write nothing, or else be part of a task whose stores are deferred, which then starts again as a whole.

use fearless_simd::{Level, Simd};
use naga::ShaderStage;

use super::accumulator::Program;
use super::code::Kind;
use super::suspects::{parted_lanes, suspects};
use super::{LaneMask, Memories, Stop, Wave};
use crate::webgpu::error::ExecutionError;

impl Wave {
    /// Whether its caller starts it again if it stops at a suspect.
    pub(super) fn only_screens(&self) -> bool {
        self.tracker.as_ref().is_some_and(|tracker| tracker.only_screens)
    }

    /// Runs on to its end, a barrier or a suspect.
    pub(super) fn screen(
        &mut self,
        level: Level,
        memories: &mut Memories<'_>,
    ) -> Result<Stop, ExecutionError> {
        let shader = &*memories.bound.shader;
        let program = shader
            .screened
            .get_or_init(|| Program::new(&shader.body, &shader.usages, &shader.holdings, true));
        self.run_program(level, program, memories)
    }

    /// If it does not, it is left as it was.
    pub(super) fn passes_screening(&mut self, level: Level, memories: &mut Memories<'_>) -> bool {
        let shader = &*memories.bound.shader;
        let can_repeat =
            shader.entry_point.stage != ShaderStage::Compute && !shader.is_written.contains(&true);
        if !can_repeat || !self.tracker.as_ref().is_some_and(|tracker| tracker.starts_clean(shader)) {
            return false;
        }
        let lanes = self.active;
        let helpers = self.helpers;
        let work = self.work;
        self.saved_inputs.clear();
        self.saved_inputs.extend(shader.inputs.iter().map(|port| self.registers[port.register.index()]));
        if matches!(self.screen(level, memories), Ok(Stop::Finished)) {
            if let Some(tracker) = &mut self.tracker {
                tracker.end_clean(shader);
            }
            return true;
        }
        for (port, &words) in shader.inputs.iter().zip(&self.saved_inputs) {
            self.registers[port.register.index()] = words;
        }
        self.start(lanes, helpers);
        self.work = work;
        false
    }

    /// Runs the next instruction, and screens it. Returns why the wave must stop, if it must.
    #[inline(never)]
    pub(super) fn execute_screened<S: Simd>(
        &mut self,
        simd: S,
        memories: &mut Memories<'_>,
    ) -> Result<Option<Stop>, ExecutionError> {
        let shader = &*memories.bound.shader;
        let instruction = &shader.body[self.next];
        let active = self.active;
        let must_wait = self.execute(simd, memories)?;
        let Some(tracker) = &mut self.tracker else { return Ok(Some(Stop::AtSuspect)) };
        let registers = &self.registers[..];
        let lanes = simd.vectorize(
            #[inline(always)]
            || match instruction.kind {
                Kind::Control(control) => {
                    tracker.clock.pass(control);
                    0
                }
                Kind::Collective(collective) => parted_lanes(collective, instruction, registers, active),
                // It only passes taints on.
                Kind::AssignAt => 0,
                Kind::Access(access) if shader.may_race(access) => match tracker.only_screens {
                    true => {
                        tracker.watch(simd, access, instruction, registers, active, memories)
                            | suspects(simd, instruction, registers, memories)
                    }
                    // A wave that starts again by itself would have this access watched twice.
                    false => LaneMask::MAX,
                },
                _ => suspects(simd, instruction, registers, memories),
            },
        );
        Ok(if active & lanes != 0 { Some(Stop::AtSuspect) } else { must_wait.then_some(Stop::AtBarrier) })
    }
}
