//! What a call is given: its shaders' variables, and its vertices, indices and indirect arguments.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use naga::{ResourceBinding, Scalar};
use serde::Serialize;
use wgpu_types::IndexFormat;

use super::calls::quoted;
use super::layout::{Field, Layout, Member};
use super::{Surface, Textures};
use crate::webgpu::command::{Call, Output, PassCommand, VertexLayout, Work};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::{Buffer, BufferRange};
use crate::webgpu::shader::{IMMEDIATES_GROUP, MemoryAccess, Resource, Shader};

/// Where two layouts differ, this many fields of each are compared by their names.
const MAX_NAMED_FIELDS: usize = 100_000;

/// What one variable of a shader is given.
pub struct Input<'a> {
    /// The variable's.
    pub name: String,
    /// One, or the elements of a binding array.
    pub resources: Arc<[Resource]>,
    ty: String,
    place: ResourceBinding,
    shader: &'a Arc<Shader>,
}

impl Input<'_> {
    /// Each member's name and memory, if it is a struct in one buffer.
    pub fn members(&self) -> Vec<(String, Output)> {
        let [Resource::Buffer(BufferRange { buffer, bytes: bound })] = &self.resources[..] else {
            return Vec::new();
        };
        let memory = |bytes: Range<u64>| {
            // Memory is hashed by whole words, and an `f16` may start in the middle of one.
            let start = bytes.start / 4 * 4;
            let size = bytes.end.min(bound.len() as u64).saturating_sub(start);
            Output::Words(BufferRange::new(buffer.clone(), bound.start as u64 + start, Some(size)))
        };
        self.shader.members_at(&self.place).into_iter().map(|(name, bytes)| (name, memory(bytes))).collect()
    }
}

/// What reads a [`Bound`], and so says what its bytes mean.
enum Reader {
    Variable(Arc<Shader>, ResourceBinding),
    Vertices(Arc<Shader>, u32, VertexLayout),
    Indices(IndexFormat),
    /// With the name of each word.
    Arguments(&'static [&'static str]),
}

/// One thing that a call is given. It reads memory only when it is asked.
pub struct Bound {
    /// A variable's, or `vertex_buffer_0` and so on, `index_buffer`, `indirect_buffer` or `count_buffer`.
    pub name: String,
    /// One, or the elements of a binding array.
    pub resources: Arc<[Resource]>,
    ty: String,
    reader: Reader,
}

/// The part of a texture that is bound.
#[derive(Clone, Debug, Serialize)]
pub struct BoundView {
    /// Its first level and layer.
    pub surface: Surface,
    /// How many it has.
    pub levels: u32,
    /// How many it has. All the slices of a 3D texture are one.
    pub layers: u32,
}

/// A [`Bound`] in words.
#[derive(Clone, Debug, Serialize)]
pub struct Binding {
    /// As for a [`Bound`].
    pub name: String,
    /// In WGSL.
    #[serde(rename = "type")]
    pub ty: String,
    /// Its group and binding.
    pub place: String,
    /// What is bound.
    pub resource: String,
    /// The start of a buffer's contents. Vertices and indices have none.
    pub fields: Vec<Field>,
    /// How many it has: more than one only in a binding array.
    pub buffers: usize,
    /// The same for textures, with each one's place.
    pub views: Vec<BoundView>,
}

/// A field that two buffers do not hold alike. One of them may lack it.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "they are the two sides")]
pub struct ChangedField {
    pub old: Option<Field>,
    pub new: Option<Field>,
}

impl Bound {
    fn of_buffer(name: String, ty: String, range: BufferRange, reader: Reader) -> Self {
        Self { name, resources: Arc::new([Resource::Buffer(range)]), ty, reader }
    }

    fn of_arguments(name: &str, buffer: &BufferRange, index: u32, words: &'static [&'static str]) -> Self {
        let size = 4 * words.len() as u64;
        let start = buffer.bytes.start as u64 + u64::from(index) * size;
        let range = BufferRange::new(buffer.buffer.clone(), start, Some(size));
        Self::of_buffer(name.into(), "arguments".into(), range, Reader::Arguments(words))
    }

    /// Returns one element of a binding array, or the only one, if it is a buffer.
    pub fn buffer(&self, element: usize) -> Option<&BufferRange> {
        if let Resource::Buffer(range) = self.resources.get(element)? { Some(range) } else { None }
    }

    /// Says whether a shader made this access through it.
    pub fn has(&self, access: &MemoryAccess) -> bool {
        matches!(self.reader, Reader::Variable(_, place) if place == access.place)
    }

    /// Says whether it holds vertices or indices.
    pub fn is_geometry(&self) -> bool {
        matches!(self.reader, Reader::Vertices(..) | Reader::Indices(_))
    }

    fn layout(&self, buffer: &BufferRange) -> Arc<Layout> {
        let ty = self.ty.clone();
        match &self.reader {
            Reader::Variable(shader, place) => match shader.type_at(place) {
                Some((types, ty)) => Layout::of_type(types, ty, &mut HashMap::new()),
                None => Layout::of_struct(ty, Vec::new()),
            },
            Reader::Vertices(shader, _, VertexLayout { stride, attributes, .. }) => {
                let members = attributes.iter().map(|attribute| {
                    let location = attribute.shader_location;
                    Member {
                        name: shader.input_at(location).unwrap_or_else(|| format!("location_{location}")),
                        offset: attribute.offset as u32,
                        layout: Layout::of_attribute(attribute.format),
                    }
                });
                let vertex = Layout::of_struct("vertex".into(), members.collect());
                // The last vertex needs no padding after it, and with no stride there is only one.
                let spare = (buffer.bytes.len() as u64).checked_sub(vertex.size().into());
                let count = spare.map_or(0, |spare| 1 + spare.checked_div(*stride).unwrap_or(0));
                Layout::of_array(ty, vertex, Some(count as u32), *stride as u32)
            }
            Reader::Indices(IndexFormat::Uint16) => {
                Layout::of_array(ty, Layout::of_scalar("u16", Scalar::U16), None, 2)
            }
            Reader::Indices(IndexFormat::Uint32) => {
                Layout::of_array(ty, Layout::of_scalar("u32", Scalar::U32), None, 4)
            }
            Reader::Arguments(words) => {
                let members = (0..).step_by(4).zip(*words).map(|(offset, &name)| {
                    let layout = match name {
                        "base_vertex" => Layout::of_scalar("i32", Scalar::I32),
                        _ => Layout::of_scalar("u32", Scalar::U32),
                    };
                    Member { name: name.into(), offset, layout }
                });
                Layout::of_struct(ty, members.collect())
            }
        }
    }

    /// Returns at most `count` fields and paddings of one of its buffers, from the one that has this byte on.
    pub fn fields(&self, buffer: &BufferRange, from: u32, count: usize) -> Vec<Field> {
        self.layout(buffer).fields(&self.name, buffer, from, count)
    }

    /// Returns the offset of a part of one of its buffers, such as `lights[20].color`, or says why there is none.
    pub fn offset_of(&self, buffer: &BufferRange, path: &str) -> Result<u32, String> {
        self.layout(buffer).offset_of(&self.name, path, buffer.bytes.len() as u32)
    }

    /// Returns the first `count` fields of one element that hold other values in `new`, and whether there are more.
    ///
    /// No shader sees padding, so it is left out.
    pub fn changed_fields(&self, new: &Self, element: usize, count: usize) -> (Vec<ChangedField>, bool) {
        let Some((old_buffer, new_buffer)) = self.buffer(element).zip(new.buffer(element)) else {
            return Default::default();
        };
        let old_layout = self.layout(old_buffer);
        let new_layout = new.layout(new_buffer);
        let mut changed = Vec::new();
        if old_layout == new_layout {
            let end = old_buffer.bytes.len().min(new_buffer.bytes.len()) as u32;
            let mut from = 0;
            while let Some(byte) =
                old_buffer.first_difference(new_buffer, from).filter(|_| changed.len() <= count)
            {
                let [old, new] = [old_buffer, new_buffer]
                    .map(|buffer| new_layout.fields(&new.name, buffer, byte, 1).pop());
                from =
                    new.as_ref().map_or(end, |field| field.offset.saturating_add(field.size)).max(byte + 1);
                if new.as_ref().is_some_and(|field| !field.name.is_empty()) {
                    changed.push(ChangedField { old, new });
                }
            }
        } else {
            let named = |layout: &Layout, buffer| {
                let fields = layout.fields(&new.name, buffer, 0, MAX_NAMED_FIELDS);
                fields.into_iter().filter(|field| !field.name.is_empty())
            };
            let mut olds: HashMap<_, _> =
                named(&old_layout, old_buffer).map(|field| (field.name.clone(), field)).collect();
            for field in named(&new_layout, new_buffer) {
                let old = olds.remove(&field.name);
                if old.as_ref().is_none_or(|old| old.value != field.value) {
                    changed.push(ChangedField { old, new: Some(field) });
                }
            }
            let mut gone = Vec::from_iter(olds.into_values());
            gone.sort_by_key(|field| field.offset);
            changed.extend(gone.into_iter().map(|field| ChangedField { old: Some(field), new: None }));
        }
        let has_more = changed.len() > count;
        changed.truncate(count);
        (changed, has_more)
    }

    /// Returns the shader that names its fields, if one does.
    pub fn shader(&self) -> Option<&Arc<Shader>> {
        match &self.reader {
            Reader::Variable(shader, _) | Reader::Vertices(shader, ..) => Some(shader),
            Reader::Indices(_) | Reader::Arguments(_) => None,
        }
    }

    /// With what its buffer holds now. Of a binding array, that is the first element.
    pub fn binding(&self, textures: Textures<'_>) -> Binding {
        let first = self.resources.first();
        let mut resource = match first {
            Some(buffer @ Resource::Buffer(range)) if range.bytes.start > 0 => {
                let label = quoted(&range.buffer.label);
                format!("{label}from byte {}, {}", range.bytes.start, buffer.in_words())
            }
            Some(resource) => resource.in_words_with_label(),
            None => "nothing".into(),
        };
        if self.resources.len() > 1 {
            resource += &format!("; the first of {}", self.resources.len());
        }
        let place = match self.reader {
            Reader::Variable(_, ResourceBinding { group: IMMEDIATES_GROUP, .. }) => "immediates".into(),
            Reader::Variable(_, ResourceBinding { group, binding }) => {
                format!("group {group}, binding {binding}")
            }
            Reader::Vertices(_, slot, _) => format!("vertex buffer {slot}"),
            Reader::Indices(_) => "index buffer".into(),
            Reader::Arguments(_) => "indirect buffer".into(),
        };
        let views = self.resources.iter().filter_map(|resource| match resource {
            Resource::Texture(view) => Some(BoundView {
                surface: textures.first_of(view),
                levels: view.levels.len() as u32,
                layers: view.layers.len() as u32,
            }),
            _ => None,
        });
        let previewed = self.buffer(0).filter(|_| !self.is_geometry());
        Binding {
            name: self.name.clone(),
            ty: self.ty.clone(),
            place,
            resource,
            fields: previewed.map_or(Vec::new(), |buffer| self.layout(buffer).preview(&self.name, buffer)),
            buffers: self.buffer(0).map_or(0, |_| self.resources.len()),
            views: views.collect(),
        }
    }
}

impl BufferRange {
    /// Returns a copy that later work does not change.
    pub fn frozen(&self) -> Result<Self, ExecutionError> {
        let copy = Buffer::new(self.bytes.len() as u64)?;
        let mut bytes = vec![0; self.bytes.len()];
        self.read(0, &mut bytes);
        copy.write(0, &bytes);
        Ok(Self::whole(copy))
    }

    /// Returns the first offset, from this one on, at which the two hold other bytes. It looks only where both have any.
    pub fn first_difference(&self, other: &Self, from: u32) -> Option<u32> {
        const CHUNK: usize = 256;
        let end = self.bytes.len().min(other.bytes.len());
        (from as usize..end).step_by(CHUNK).find_map(|start| {
            let length = CHUNK.min(end - start);
            let [own, others] = [self, other].map(|range| {
                let mut bytes = [0; CHUNK];
                range.read(start as u64, &mut bytes[..length]);
                bytes
            });
            (own != others)
                .then(|| (start + own.iter().zip(others).take_while(|(a, b)| **a == *b).count()) as u32)
        })
    }
}

impl Call<'_> {
    /// The variables that its shaders use, each once.
    pub fn inputs(&self) -> Vec<Input<'_>> {
        let mut inputs = Vec::<Input<'_>>::new();
        for shader in self.shaders() {
            for &place in &shader.slots {
                if let Some((name, ty)) = shader.variable_at(&place)
                    && !inputs.iter().any(|input| input.place == place && input.name == name)
                {
                    inputs.push(Input { name, resources: self.state.resources(&place), ty, place, shader });
                }
            }
        }
        inputs.sort_by_key(|input| input.place);
        inputs
    }

    /// All that it is given. Its shaders' variables come first.
    pub fn bound(&self) -> Vec<Bound> {
        let of_input = |Input { name, resources, ty, place, shader }: Input<'_>| Bound {
            name,
            resources,
            ty,
            reader: Reader::Variable(shader.clone(), place),
        };
        let mut bound = Vec::from_iter(self.inputs().into_iter().map(of_input));
        // The two stages' modules may use one name for two variables.
        for later in 1..bound.len() {
            if bound[..later].iter().any(|earlier| earlier.name == bound[later].name) {
                bound[later].name += "#2";
            }
        }
        let mut draw_index = 0;
        if let Work::Draw(Ok(pipeline), draw) = &self.work {
            draw_index = draw.draw_index;
            for (slot, layout) in (0..).zip(&pipeline.buffers) {
                if let (Some(layout), Some(Some(range))) = (layout, self.state.vertex_buffers.get(&slot)) {
                    let ty = if layout.is_per_instance { "instances" } else { "vertices" };
                    let reader = Reader::Vertices(pipeline.vertex.clone(), slot, layout.clone());
                    bound.push(Bound::of_buffer(
                        format!("vertex_buffer_{slot}"),
                        ty.into(),
                        (*range).clone(),
                        reader,
                    ));
                }
            }
            if let Some((range, format)) = self.state.index_buffer.filter(|_| draw.base_vertex.is_some()) {
                let ty = format!("{format:?} indices");
                bound.push(Bound::of_buffer(
                    "index_buffer".into(),
                    ty,
                    range.clone(),
                    Reader::Indices(format),
                ));
            }
        }
        match self.command {
            PassCommand::DrawIndirect(draws) => {
                let words: &[_] = if draws.is_indexed {
                    &["index_count", "instance_count", "first_index", "base_vertex", "first_instance"]
                } else {
                    &["vertex_count", "instance_count", "first_vertex", "first_instance"]
                };
                bound.push(Bound::of_arguments("indirect_buffer", &draws.arguments, draw_index, words));
                if let Some(count) = &draws.count_buffer {
                    bound.push(Bound::of_arguments("count_buffer", count, 0, &["count"]));
                }
            }
            PassCommand::DispatchIndirect { arguments, .. } => {
                bound.push(Bound::of_arguments("indirect_buffer", arguments, 0, &["x", "y", "z"]));
            }
            _ => {}
        }
        bound
    }
}
