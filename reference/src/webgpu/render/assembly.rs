//! Which vertices a draw needs, and the primitives that they make.

use viewproof_base::memory::{self, Activity};
use wgpu_types::{IndexFormat, PrimitiveTopology};

use crate::webgpu::command::{DrawCall, PassState};
use crate::webgpu::error::ExecutionError;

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
                let (width, shortest) =
                    if format == IndexFormat::Uint16 { (2, 0xffff) } else { (4, u32::MAX) };
                let mut bytes = vec![0; call.elements.len() * width];
                buffer.read(u64::from(call.elements.start) * width as u64, &mut bytes);
                let index =
                    |bytes: &[u8]| bytes.iter().rev().fold(0, |index, &byte| index << 8 | u32::from(byte));
                let restart = topology.is_strip().then_some(shortest);
                let indices =
                    bytes.chunks(width).map(index).map(|index| (Some(index) != restart).then_some(index));
                let (used, places) = share(&Vec::from_iter(indices));
                (used.into_iter().map(|index| index.wrapping_add_signed(base)).collect(), places)
            }
            _ => (Vec::from_iter(call.elements.clone()), Vec::from_iter(0..call.elements.len() as u32)),
        };
        Ok(Self { vertices, primitives: primitives(&places, topology) })
    }
}

/// Lists each index once, so that its vertex is shaded once, and gives each one's place in that list.
fn share(indices: &[Option<u32>]) -> (Vec<u32>, Vec<u32>) {
    const UNSEEN: u32 = u32::MAX;
    let least = indices.iter().flatten().min().copied().unwrap_or(0);
    // Indices that lie far beyond the rest get no place in the table, and are shaded at each use.
    let span = indices.iter().flatten().max().map_or(0, |most| (most - least) as usize + 1);
    let (mut table, mut used) = (vec![UNSEEN; span.min(4 * indices.len())], Vec::new());
    let mut place_of = |index: u32| {
        let mut unshared = UNSEEN;
        let place = table.get_mut((index - least) as usize).unwrap_or(&mut unshared);
        if *place == UNSEEN {
            *place = used.len() as u32;
            used.push(index);
        }
        *place
    };
    let places = indices.iter().map(|index| index.map_or(RESTART, &mut place_of)).collect();
    (used, places)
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
