//! Bind groups and layouts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use viewproof_base::lock;

use super::buffer::Buffer;
use super::context::Context;
use super::texture::{Sampler, TextureView};
use super::wgpu::custom::*;
use super::{convert, downlevel, engine, ours, wgpu};
use crate::census::{Counted, ObjectKind};
use crate::lifetime::{Held, Lifetime};

#[derive(Debug)]
pub(super) struct BindGroupLayout {
    twin: wgpu::BindGroupLayout,
    /// `None` if wgpu worked them out from a shader.
    entries: Option<Entries>,
    /// One that a pipeline gives is part of that pipeline.
    _counted: Option<Counted>,
}

// wgpu 30 gives each handle an identity of its own.
since_31! { const HAS_EQUAL_LAYOUTS: bool = true; }
until_30! { const HAS_EQUAL_LAYOUTS: bool = false; }

/// The layouts that have been handed out, by their twins. wgpu compares ours by address, so equal twins must share one.
///
/// wgpu has no weak handle, so they are kept. A device has one for each different list of entries.
#[derive(Debug, Default)]
pub(super) struct Layouts(Mutex<HashMap<wgpu::BindGroupLayout, DispatchBindGroupLayout>>);

#[derive(Debug)]
pub(super) struct PipelineLayout {
    pub twin: wgpu::PipelineLayout,
    pub own: Arc<engine::command::PipelineLayout>,
    _counted: Counted,
}

#[derive(Debug)]
pub(super) struct BindGroup {
    pub twin: wgpu::BindGroup,
    pub own: Held<engine::command::BindGroup>,
    /// A device keeps what a group names.
    _lifetimes: Vec<Arc<Lifetime>>,
    _counted: Counted,
}

impl BindGroupLayoutInterface for BindGroupLayout {}
impl PipelineLayoutInterface for PipelineLayout {}
impl BindGroupInterface for BindGroup {}

type Entries = Arc<[wgpu_types::BindGroupLayoutEntry]>;

/// The twins of one entry's resources, and the resources themselves.
#[derive(Default)]
struct Entry<'a> {
    buffers: Vec<wgpu::BufferBinding<'a>>,
    samplers: Vec<&'a wgpu::Sampler>,
    views: Vec<&'a wgpu::TextureView>,
    own: Vec<engine::shader::Resource>,
    lifetimes: Vec<Arc<Lifetime>>,
}

impl<'a> Entry<'a> {
    fn new(resource: &'a wgpu::BindingResource<'a>) -> Self {
        use std::slice::from_ref;

        use wgpu::BindingResource as R;
        let (buffers, samplers, views): (&[_], &[_], &[_]) = match resource {
            R::Buffer(one) => (from_ref(one), &[], &[]),
            R::BufferArray(all) => (all, &[], &[]),
            R::Sampler(one) => (&[], from_ref(one), &[]),
            R::SamplerArray(all) => (&[], all, &[]),
            R::TextureView(one) => (&[], &[], from_ref(one)),
            R::TextureViewArray(all) => (&[], &[], all),
            _ => (&[], &[], &[]),
        };
        let mut entry = Self::default();
        for binding in buffers {
            let buffer: &Buffer = ours(binding.buffer.as_custom());
            entry.lifetimes.push(buffer.lifetime.clone());
            entry.buffers.push(wgpu::BufferBinding { buffer: &buffer.twin, ..binding.clone() });
            entry.own.extend(
                buffer
                    .range(binding.offset, binding.size.map(u64::from))
                    .map(engine::shader::Resource::Buffer),
            );
        }
        for sampler in samplers.iter().map(|sampler| ours(sampler.as_custom::<Sampler>())) {
            entry.samplers.push(&sampler.twin);
            entry.own.extend(sampler.own.map(engine::shader::Resource::Sampler));
        }
        for view in views.iter().map(|view| ours(view.as_custom::<TextureView>())) {
            entry.lifetimes.push(view.lifetime.clone());
            entry.views.push(&view.twin);
            entry.own.extend(view.own.get().map(engine::shader::Resource::Texture));
        }
        entry
    }

    /// What the adapter does not offer becomes an empty array, which no layout accepts.
    fn twin(&self, resource: &wgpu::BindingResource<'_>) -> wgpu::BindingResource<'_> {
        use wgpu::BindingResource as R;
        match resource {
            R::Buffer(_) => R::Buffer(self.buffers[0].clone()),
            R::BufferArray(_) => R::BufferArray(&self.buffers),
            R::Sampler(_) => R::Sampler(self.samplers[0]),
            R::SamplerArray(_) => R::SamplerArray(&self.samplers),
            R::TextureView(_) => R::TextureView(self.views[0]),
            _ => R::TextureViewArray(&self.views),
        }
    }
}

impl Layouts {
    fn share(&self, layout: BindGroupLayout) -> DispatchBindGroupLayout {
        if !HAS_EQUAL_LAYOUTS {
            return DispatchBindGroupLayout::custom(layout);
        }
        lock(&self.0)
            .entry(layout.twin.clone())
            .or_insert_with(|| DispatchBindGroupLayout::custom(layout))
            .clone()
    }

    /// Returns the layout that a pipeline gives.
    pub fn of_pipeline(
        &self,
        twin: wgpu::BindGroupLayout,
        layout: Option<&engine::command::PipelineLayout>,
        index: u32,
    ) -> DispatchBindGroupLayout {
        let entries = layout.and_then(|layout| layout.groups.get(index as usize)?.clone());
        self.share(BindGroupLayout { twin, entries, _counted: None })
    }
}

impl BindGroupLayout {
    /// The bindings that have a dynamic offset, in order.
    fn dynamic(&self) -> Vec<u32> {
        let is_dynamic = |ty| matches!(ty, wgpu_types::BindingType::Buffer { has_dynamic_offset: true, .. });
        let entries = self.entries.iter().flat_map(|entries| entries.iter());
        let mut dynamic = Vec::from_iter(entries.filter(|one| is_dynamic(one.ty)).map(|one| one.binding));
        dynamic.sort_unstable();
        dynamic
    }
}

impl Context {
    pub(super) fn bind_group_layout(
        &self,
        descriptor: &wgpu::BindGroupLayoutDescriptor<'_>,
    ) -> DispatchBindGroupLayout {
        let entries: Vec<_> = convert(descriptor.entries.to_vec());
        let mut twin_entries = self.format_features.entries_for_twin(descriptor.entries);
        for binding in self.format_features.marks(&entries, &self.device) {
            let ty = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
            twin_entries.push(wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::NONE,
                ty,
                count: None,
            });
        }
        let for_twin = wgpu::BindGroupLayoutDescriptor { entries: &twin_entries, ..descriptor.clone() };
        let (twin, is_valid) = self.checked(|| self.device.create_bind_group_layout(&for_twin));
        let _counted = Some(self.census.add(ObjectKind::BindGroupLayout));
        let layout = BindGroupLayout { twin, entries: Some(entries.into()), _counted };
        if is_valid { self.layouts.share(layout) } else { DispatchBindGroupLayout::custom(layout) }
    }

    pub(super) fn pipeline_layout(&self, descriptor: &wgpu::PipelineLayoutDescriptor<'_>) -> PipelineLayout {
        let groups = descriptor
            .bind_group_layouts
            .iter()
            .map(|group| group.map(|one| ours(one.as_custom::<BindGroupLayout>())));
        let twins = Vec::from_iter(groups.clone().map(|group| Some(&group?.twin)));
        let twin = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &twins,
            ..descriptor.clone()
        });
        let groups = groups.map(|group| group?.entries.clone()).collect();
        PipelineLayout {
            twin,
            own: Arc::new(engine::command::PipelineLayout {
                groups,
                immediate_size: descriptor.immediate_size,
            }),
            _counted: self.census.add(ObjectKind::PipelineLayout),
        }
    }

    pub(super) fn bind_group(&self, descriptor: &wgpu::BindGroupDescriptor<'_>) -> BindGroup {
        let layout: &BindGroupLayout = ours(descriptor.layout.as_custom());
        let entries =
            Vec::from_iter(descriptor.entries.iter().map(|given| (given, Entry::new(&given.resource))));
        let twins = entries.iter().map(|(given, entry)| wgpu::BindGroupEntry {
            binding: given.binding,
            resource: entry.twin(&given.resource),
        });
        let marks = self.format_features.marks(layout.entries.as_deref().unwrap_or_default(), &self.device);
        let samplers = Vec::from_iter(marks.iter().map(|_| self.device.create_sampler(&Default::default())));
        let marks = marks.into_iter().zip(&samplers).map(|(binding, sampler)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Sampler(sampler),
        });
        let twin = wgpu::BindGroupDescriptor {
            label: descriptor.label,
            layout: &layout.twin,
            entries: &Vec::from_iter(twins.chain(marks)),
        };
        let (twin, is_valid) = self.checked(|| self.device.create_bind_group(&twin));
        let needed = || entries.iter().flat_map(|(_, entry)| &entry.own).map(downlevel::of_binding).collect();
        if is_valid {
            self.require_flags("Device::create_bind_group", descriptor.label, needed);
        }
        let lifetimes = Vec::from_iter(entries.iter().flat_map(|(_, entry)| entry.lifetimes.iter().cloned()));
        let entries = entries.into_iter().map(|(given, entry)| (given.binding, entry.own.into())).collect();
        let own = is_valid.then(|| Arc::new(engine::command::BindGroup::new(entries, layout.dynamic())));
        BindGroup {
            twin,
            own: Held::new(own, &lifetimes),
            _lifetimes: lifetimes,
            _counted: self.census.add(ObjectKind::BindGroup),
        }
    }
}
