//! Spares most waves the [taint tracker](super::tracker), which takes several times as long as the accumulator.
//!
//! A wave that starts with no taint runs on the accumulator, and stops at the first instruction that may raise a hazard.
//! If it gets to the end, the taint tracker would have found nothing. If not, it starts again, tracked. So it must write nothing.

use fearless_simd::{Level, Simd};
use naga::ShaderStage;

use super::accumulator::Program;
use super::code::Kind;
use super::suspects::{parted_lanes, suspects};
use super::{Memories, Stop, Wave};
use crate::webgpu::error::ExecutionError;

impl Wave {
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
        let program = shader
            .screened
            .get_or_init(|| Program::new(&shader.body, &shader.usages, &shader.holdings, true));
        if matches!(self.run_program(level, program, memories), Ok(Stop::Finished)) {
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

    /// Runs the next instruction, and screens it.
    #[inline(never)]
    pub(super) fn may_raise_hazard<S: Simd>(
        &mut self,
        simd: S,
        memories: &mut Memories<'_>,
    ) -> Result<bool, ExecutionError> {
        let instruction = &memories.bound.shader.body[self.next];
        let active = self.active;
        self.execute(simd, memories)?;
        let lanes = match instruction.kind {
            Kind::Collective(collective) => parted_lanes(collective, active),
            // It only passes taints on.
            Kind::AssignAt => 0,
            _ => simd.vectorize(
                #[inline(always)]
                || suspects(simd, instruction, &self.registers, memories),
            ),
        };
        Ok(active & lanes != 0)
    }
}
