//! Unpacks meshopt's buffer views and Draco's primitives, so that the rest of the loader sees a plain file.

use draco_core::{DataType, DecodeLimits, DecoderBuffer, MeshDecoder};
use gltf_json::accessor::{ComponentType, GenericComponentType, Type};
use gltf_json::mesh::{Mode, Primitive};
use gltf_json::validation::Checked;
use gltf_json::{Accessor, Index};
use meshoptimizer_rs::{Limits, Workspace, codec};
use viewproof_core::private::memory::{self, Activity};

use super::accessor::normalized;
use super::document::{Document, valid};
use super::extensions::{Draco, Meshopt};
use crate::error::{At, Result, ensure};

/// The decoder's tables, and its output in integers and again in floats.
const DRACO_BYTES_PER_CORNER: u64 = 160;

impl Document<'_> {
    /// A file that also holds its data plainly is read from that.
    pub fn decompress(&mut self) -> Result<()> {
        for index in 0..self.root.buffer_views.len() {
            let is_plain = self.buffers[self.root.buffer_views[index].buffer.value()].is_some();
            if let Some(packed) =
                self.extended.buffer_views[index].extensions.meshopt.take().filter(|_| !is_plain)
            {
                let bytes = self.unpack_meshopt(&packed).at(format_args!("buffer view {index}"))?;
                let stride = self.root.buffer_views[index].byte_stride;
                self.root.buffer_views[index] = self.store(bytes);
                self.root.buffer_views[index].byte_stride = stride;
            }
        }
        for mesh in 0..self.root.meshes.len() {
            for index in 0..self.root.meshes[mesh].primitives.len() {
                if let Some(packed) = self.extended.meshes[mesh].primitives[index].extensions.draco.take() {
                    let primitive = self.root.meshes[mesh].primitives[index].clone();
                    self.root.meshes[mesh].primitives[index] = self
                        .unpack_draco(&packed, primitive)
                        .at(format_args!("mesh {mesh}: primitive {index}: its Draco data"))?;
                }
            }
        }
        Ok(())
    }

    fn unpack_meshopt(&self, packed: &Meshopt) -> Result<Vec<u8>> {
        let &Meshopt { buffer, byte_offset, byte_length, byte_stride: stride, count, .. } = packed;
        let source =
            self.buffers.get(buffer).and_then(|bytes| bytes.as_ref()?.get(byte_offset..)?.get(..byte_length));
        let source = source.ok_or("its meshopt data runs past the end of its buffer")?;
        memory::ensure(Activity::Loading, (count as u64).saturating_mul(stride as u64))?;
        let mut workspace = Workspace::new(Limits { max_bytes: usize::MAX, max_work: u64::MAX });
        let mut unpack = || {
            let mut bytes = match codec::Mode::parse(&packed.mode)? {
                codec::Mode::Attributes => codec::decode_vertex_buffer(count, stride, source, &mut workspace),
                codec::Mode::Triangles => codec::decode_index_buffer(count, stride, source, &mut workspace),
                codec::Mode::Indices => codec::decode_index_sequence(count, stride, source, &mut workspace),
            }?;
            let filter = match packed.filter.as_deref().unwrap_or("NONE") {
                "NONE" => return Ok(bytes),
                "OCTAHEDRAL" => codec::decode_filter_oct,
                "QUATERNION" => codec::decode_filter_quat,
                "EXPONENTIAL" => codec::decode_filter_exp,
                "COLOR" => codec::decode_filter_color,
                _ => return Err(meshoptimizer_rs::Error::InvalidParameter),
            };
            filter(&mut bytes, count, stride, &mut workspace).map(|()| bytes)
        };
        unpack().at(format_args!("its meshopt data is damaged"))
    }

    /// The primitive, with new accessors for what was packed.
    fn unpack_draco(&mut self, packed: &Draco, mut primitive: Primitive) -> Result<Primitive> {
        let accessors =
            || primitive.attributes.values().chain(&primitive.indices).filter_map(|at| self.root.get(*at));
        if accessors().all(|accessor| accessor.buffer_view.is_some()) {
            return Ok(primitive);
        }
        ensure!(
            matches!(valid(&primitive.mode)?, Mode::Triangles | Mode::TriangleStrip),
            "only triangles are read: unpack the file with `gltf-transform copy in.glb out.glb`"
        );
        // The file's counts have been held to the limits, so the stream may not pass them by much.
        let corners = 3 * accessors().map(|accessor| accessor.count.0).max().unwrap_or(0);
        memory::ensure(Activity::Loading, corners / 3 * DRACO_BYTES_PER_CORNER)?;
        let limits = DecodeLimits::default()
            .with_max_faces(corners / 3)
            .with_max_points(corners)
            .with_max_decoded_bytes(corners * DRACO_BYTES_PER_CORNER);
        let mut stream = DecoderBuffer::new(self.view(packed.buffer_view)?.0).with_limits(limits);
        let mut mesh = draco_core::Mesh::new();
        MeshDecoder::new().decode(&mut stream, &mut mesh)?;
        ensure!(mesh.num_points() as u64 <= corners, "it has far more vertices than its accessors say");

        for (semantic, index) in &mut primitive.attributes {
            let Checked::Valid(semantic) = semantic else { continue };
            let Some(&id) = packed.attributes.get(&semantic.to_string()) else { continue };
            let attribute =
                mesh.attribute_by_unique_id(id).ok_or_else(|| format!("it has no attribute {id}"))?;
            let stated = &self.root.accessors[index.value()];
            let shape = valid(&stated.type_)?;
            let kind = valid(&stated.component_type)?.0;
            let mut values = attribute.read_f32s(mesh.num_points(), shape.multiplicity());
            if stated.normalized && attribute.data_type() != DataType::Float32 {
                for value in &mut values {
                    *value = normalized((*value).into(), kind) as f32;
                }
            }
            *index = self.add_accessor(values.into_iter().map(f32::to_bits), shape, ComponentType::F32);
        }
        let indices = mesh.faces().iter().flatten().map(|corner| corner.0);
        primitive.indices = Some(self.add_accessor(indices, Type::Scalar, ComponentType::U32));
        primitive.mode = Checked::Valid(Mode::Triangles);
        Ok(primitive)
    }

    fn add_accessor(
        &mut self,
        words: impl Iterator<Item = u32>,
        shape: Type,
        kind: ComponentType,
    ) -> Index<Accessor> {
        let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        let count = bytes.len() / kind.size() / shape.multiplicity();
        let view = self.store(bytes);
        // Which fields it has depends on the features of the user's build, so it is not written out as a struct.
        let mut accessor: Accessor =
            parsed(serde_json::json!({ "count": count, "componentType": 5126, "type": "SCALAR" }));
        accessor.buffer_view = Some(self.root.push(view));
        accessor.type_ = Checked::Valid(shape);
        accessor.component_type = Checked::Valid(GenericComponentType(kind));
        self.root.push(accessor)
    }

    /// A view of all of a new buffer.
    fn store(&mut self, bytes: Vec<u8>) -> gltf_json::buffer::View {
        let view = parsed(serde_json::json!({ "buffer": self.buffers.len(), "byteLength": bytes.len() }));
        self.buffers.push(Some(bytes));
        view
    }
}

fn parsed<T: serde::de::DeserializeOwned>(object: serde_json::Value) -> T {
    serde_json::from_value(object).expect("it has every key that is required")
}
