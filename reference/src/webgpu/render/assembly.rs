//! Which vertices a draw needs, and the primitives that they make.

use viewproof_base::memory::{self, Activity};
use wgpu_types::{IndexFormat, PrimitiveTopology};

use crate::webgpu::command::{DrawCall, PassState};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::BufferRange;

/// In place of an index, it ends a strip.
const RESTART: u32 = u32::MAX;

/// The geometry of one instance.
#[derive(Default)]
pub(crate) struct Assembly {
    /// The `vertex_index` of each vertex to shade.
    pub vertices: Vec<u32>,
    /// Places in `vertices`. The first is the one that flat varyings come from, and a line or a point repeats its last.
    pub primitives: Vec<[u32; 3]>,
}

impl Assembly {
    pub fn new(
        state: &PassState<'_>,
        call: &DrawCall,
        topology: PrimitiveTopology,
    ) -> Result<Self, ExecutionError> {
        // An index, a place in the table of those seen, a vertex and a primitive.
        memory::ensure(Activity::Drawing, 48 * call.elements.len() as u64)?;
        let (vertices, places) = match (call.base_vertex, state.index_buffer) {
            (Some(base), Some((buffer, format))) => {
                let restart = if format == IndexFormat::Uint16 { 0xffff } else { u32::MAX };
                let (mut used, places) =
                    share(read_indices(buffer, format, call), topology.is_strip().then_some(restart));
                for index in &mut used {
                    *index = index.wrapping_add_signed(base);
                }
                (used, places)
            }
            _ => (Vec::from_iter(call.elements.clone()), Vec::from_iter(0..call.elements.len() as u32)),
        };
        Ok(Self { vertices, primitives: primitives(&places, topology) })
    }
}

fn read_indices(buffer: &BufferRange, format: IndexFormat, call: &DrawCall) -> Vec<u32> {
    let offset = u64::from(call.elements.start) * format.byte_size() as u64;
    let mut bytes = vec![0; call.elements.len() * format.byte_size() as usize];
    buffer.read(offset, &mut bytes);
    match format {
        IndexFormat::Uint16 => {
            bytes.as_chunks().0.iter().map(|&index| u16::from_le_bytes(index).into()).collect()
        }
        IndexFormat::Uint32 => bytes.as_chunks().0.iter().map(|&index| u32::from_le_bytes(index)).collect(),
    }
}

/// Lists each index once, so that its vertex is shaded once, and gives each one's place in that list.
fn share(mut indices: Vec<u32>, restart: Option<u32>) -> (Vec<u32>, Vec<u32>) {
    const UNSEEN: u32 = u32::MAX;
    let [mut least, mut most] = [u32::MAX, 0];
    for &index in &indices {
        let is_vertex = Some(index) != restart;
        least = least.min(if is_vertex { index } else { u32::MAX });
        most = most.max(if is_vertex { index } else { 0 });
    }
    // Indices that lie far beyond the rest get no place in the table, and are shaded at each use.
    let span = (most.saturating_sub(least) as usize + 1).min(4 * indices.len());
    let mut table = vec![UNSEEN; span];
    let mut used = Vec::with_capacity(span.min(indices.len()));
    for index in &mut indices {
        if Some(*index) == restart {
            *index = RESTART;
            continue;
        }
        let mut unshared = UNSEEN;
        let place = table.get_mut((*index - least) as usize).unwrap_or(&mut unshared);
        if *place == UNSEEN {
            *place = used.len() as u32;
            used.push(*index);
        }
        *index = *place;
    }
    (used, indices)
}

fn primitives(places: &[u32], topology: PrimitiveTopology) -> Vec<[u32; 3]> {
    let strips = places.split(|&place| place == RESTART);
    match topology {
        PrimitiveTopology::PointList => places.iter().map(|&point| [point; 3]).collect(),
        PrimitiveTopology::LineList => places.as_chunks().0.iter().map(|&[a, b]| [a, b, b]).collect(),
        PrimitiveTopology::LineStrip => {
            strips.flat_map(<[u32]>::array_windows).map(|&[a, b]| [a, b, b]).collect()
        }
        PrimitiveTopology::TriangleList => places.as_chunks().0.to_vec(),
        PrimitiveTopology::TriangleStrip => strips
            .flat_map(|strip| strip.array_windows().enumerate())
            .map(|(index, &[a, b, c])| if index % 2 == 0 { [a, b, c] } else { [a, c, b] })
            .collect(),
    }
}
