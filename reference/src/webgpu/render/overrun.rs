//! Indirect draws that run past their data.
//!
//! wgpu refuses a direct draw that overruns. Its indirect validation drops an indirect draw in silence, but does not look
//! at counted draws. A device may draw any part of a draw that was not validated. The reference leaves the draw out, and
//! reports it.

use wgpu_types::IndexFormat;

use super::vertices::VertexStage;
use crate::webgpu::command::{DrawCall, PassState};
use crate::webgpu::finding::{Finding, FindingKind};

pub(crate) struct Overrun {
    /// "indices", "vertices" or "instances".
    what: &'static str,
    first: u32,
    count: u32,
    /// How many the bound buffers hold.
    held: u64,
}

impl Overrun {
    pub fn of(state: &PassState<'_>, stage: &VertexStage<'_>, call: &DrawCall) -> Option<Self> {
        // Only an indexed draw has a base vertex.
        let (what, held) = match (call.base_vertex, state.index_buffer) {
            (Some(_), Some((buffer, IndexFormat::Uint16))) => ("indices", buffer.bytes.len() as u64 / 2),
            (Some(_), Some((buffer, IndexFormat::Uint32))) => ("indices", buffer.bytes.len() as u64 / 4),
            _ => ("vertices", stage.elements_held(false)),
        };
        let ranges =
            [(what, &call.elements, held), ("instances", &call.instances, stage.elements_held(true))];
        let ranges = ranges.map(|(what, range, held)| Self {
            what,
            first: range.start,
            count: range.end.wrapping_sub(range.start),
            held: held.min(u32::MAX.into()),
        });
        // A culled draw has no instances, and its other arguments may be stale.
        if ranges.iter().any(|range| range.count == 0) {
            return None;
        }
        ranges.into_iter().find(|range| range.end() > range.held)
    }

    fn end(&self) -> u64 {
        u64::from(self.first) + u64::from(self.count)
    }

    pub fn finding(&self, draw: u32) -> Finding {
        let Self { what, first, held, .. } = self;
        let message = format!(
            "an indirect draw runs past its {what}, and was left out: it asks for {first}..{}, and there are {held}",
            self.end()
        );
        Finding {
            example: Some(format!("draw {draw}")),
            help: Some("look at the draw's arguments, and at the slices that are bound"),
            ..Finding::new(FindingKind::OutOfBounds, message)
        }
    }
}
