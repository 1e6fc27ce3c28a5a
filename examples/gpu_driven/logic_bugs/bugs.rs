//! Twenty bugs in the renderer's logic, as patches of its source.

/// The five kinds of logic that the contracts come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    BufferRanges,
    SchedulerMarks,
    MountReplacement,
    RouterRefcounts,
    SubscriptionEpochs,
}

pub struct Bug {
    pub name: &'static str,
    pub subject: Subject,
    /// Each has a file, some text in it, and what replaces that. There, `PLANTED` says whether this bug is on.
    pub patches: &'static [[&'static str; 3]],
}

pub const BUGS: [Bug; 20] = [
    Bug {
        name: "a dirty range forgets a change just past its end",
        subject: Subject::BufferRanges,
        patches: &[["mirror.rs", "last.end.max(index + 1)", "last.end.max(index + usize::from(!PLANTED))"]],
    },
    Bug {
        name: "a buffer grows and keeps its old bind group",
        subject: Subject::BufferRanges,
        patches: &[[
            "world.rs",
            "bound.contains(&Upload::NewBuffer)",
            "bound.contains(&Upload::NewBuffer) && !PLANTED",
        ]],
    },
    Bug {
        name: "a new buffer gets only the dirty ranges",
        subject: Subject::BufferRanges,
        patches: &[[
            "mirror.rs",
            "self.dirty.push(0..self.elements.len());",
            "if !PLANTED { self.dirty.push(0..self.elements.len()); }",
        ]],
    },
    Bug {
        name: "ranges stay dirty once they are uploaded",
        subject: Subject::BufferRanges,
        patches: &[[
            "mirror.rs",
            "let offset = range.start * size_of::<T>();",
            "if PLANTED { self.dirty.push(range.clone()); } let offset = range.start * size_of::<T>();",
        ]],
    },
    Bug {
        name: "one camera's visibility marks leak into the next",
        subject: Subject::SchedulerMarks,
        patches: &[
            [
                "world.rs",
                "pub struct World {",
                "pub struct World { pub marks: std::cell::RefCell<Option<wgpu::Buffer>>,",
            ],
            ["world.rs", "meshes: Meshes::new(gpu),", "meshes: Meshes::new(gpu), marks: Default::default(),"],
            ["world.rs", "self.lines.upload(gpu);", "self.lines.upload(gpu); self.marks.take();"],
            [
                "view.rs",
                "world.meshes.bind(pass);",
                "world.meshes.bind(pass); let mut draws = self.draws.buffer.clone(); if PLANTED && \
                 self.name.starts_with(\"camera\") { draws = \
                 world.marks.borrow_mut().get_or_insert(draws).clone(); }",
            ],
            ["view.rs", "draw_indexed_indirect(&self.draws.buffer,", "draw_indexed_indirect(&draws,"],
        ],
    },
    Bug {
        name: "two cameras share one history",
        subject: Subject::SchedulerMarks,
        patches: &[
            ["history.rs", "#[derive(Default)]", "#[derive(Clone, Default)]"],
            [
                "mod.rs",
                "let mut layers: Vec<&Layer> = Vec::new();",
                "let mut layers: Vec<&Layer> = Vec::new(); let mut shared = None;",
            ],
            [
                "mod.rs",
                "view.record(context, &self.world, &self.particles, &mut encoder);",
                "if PLANTED && let Some(history) = shared { view.history = history; } \
                 view.record(context, &self.world, &self.particles, &mut encoder); shared = \
                 Some(view.history.clone());",
            ],
        ],
    },
    Bug {
        name: "marks outlive their frame, since only their count is cleared",
        subject: Subject::SchedulerMarks,
        patches: &[[
            "view.rs",
            "clear_buffer(&self.draws.buffer, 0, None)",
            "clear_buffer(&self.draws.buffer, 0, PLANTED.then_some(4))",
        ]],
    },
    Bug {
        name: "a view is culled again only when its list grows or shrinks",
        subject: Subject::SchedulerMarks,
        patches: &[[
            "view.rs",
            "let capacity = world.instance_count().next_power_of_two();",
            "let capacity = world.instance_count().next_power_of_two(); if PLANTED && capacity > 1 && \
                 capacity == self.draws.capacity { return; }",
        ]],
    },
    Bug {
        name: "a replaced mesh is freed while its replacement is in use",
        subject: Subject::MountReplacement,
        patches: &[
            [
                "meshes.rs",
                "let record = MeshRecord {",
                "let is_replaced = self.vertices.ranges.contains_key(&id); let record = MeshRecord {",
            ],
            [
                "meshes.rs",
                "self.table.write(id.0 as usize, &[record]);",
                "self.table.write(id.0 as usize, &[record]); if PLANTED && is_replaced { \
                 self.vertices.free(id); self.indices.free(id); }",
            ],
        ],
    },
    Bug {
        name: "a replacement keeps the old mesh's count of indices",
        subject: Subject::MountReplacement,
        patches: &[[
            "meshes.rs",
            "index_count: mesh.indices.len() as u32,",
            "index_count: match self.table.elements().get(id.0 as usize) { Some(old) if PLANTED && \
                 old.index_count > 0 => old.index_count.min(mesh.indices.len() as u32), _ => \
                 mesh.indices.len() as u32 },",
        ]],
    },
    Bug {
        name: "a replaced mesh's ranges are never freed",
        subject: Subject::MountReplacement,
        patches: &[[
            "meshes.rs",
            "values: &[T]) -> usize {",
            "values: &[T]) -> usize { if PLANTED && let Some(old) = self.ranges.remove(&id) { \
                 self.ranges.insert(MeshId(1000 + old.start as u32), old); }",
        ]],
    },
    Bug {
        name: "a removed mesh stays in the table",
        subject: Subject::MountReplacement,
        patches: &[[
            "meshes.rs",
            "if id.0 < self.table.count() {",
            "if id.0 < self.table.count() && !PLANTED {",
        ]],
    },
    Bug {
        name: "a target outlives its last subscriber",
        subject: Subject::RouterRefcounts,
        patches: &[[
            "readback.rs",
            "if ring.subscribers.is_empty() {",
            "if ring.subscribers.is_empty() && !PLANTED {",
        ]],
    },
    Bug {
        name: "the first subscriber to leave closes the ring for all",
        subject: Subject::RouterRefcounts,
        patches: &[[
            "readback.rs",
            "ring.subscribers.remove(&subscriber);",
            "if ring.subscribers.remove(&subscriber).is_some() && PLANTED { ring.subscribers.clear(); }",
        ]],
    },
    Bug {
        name: "each subscriber costs a copy",
        subject: Subject::RouterRefcounts,
        patches: &[[
            "readback.rs",
            "encoder.copy_texture_to_buffer(output.as_image_copy(), destination, output.size());",
            "for _ in 0..if PLANTED { ring.subscribers.len() } else { 1 } { \
                 encoder.copy_texture_to_buffer(output.as_image_copy(), destination, output.size()); }",
        ]],
    },
    Bug {
        name: "a removed camera keeps its subscribers",
        subject: Subject::RouterRefcounts,
        patches: &[[
            "mod.rs",
            "self.readbacks.remove_camera(id);",
            "if !PLANTED { self.readbacks.remove_camera(id); }",
        ]],
    },
    Bug {
        name: "a late readback is delivered after a resubscription",
        subject: Subject::SubscriptionEpochs,
        patches: &[
            ["readback.rs", "struct Ring {", "struct Ring { first_epochs: BTreeMap<SubscriberId, u64>,"],
            [
                "readback.rs",
                "self.rings.entry(camera).or_default().subscribers.entry(subscriber).or_insert(self.epoch);",
                "let ring = self.rings.entry(camera).or_default(); let first = \
                 *ring.first_epochs.entry(subscriber).or_insert(self.epoch); \
                 ring.subscribers.entry(subscriber).or_insert(if PLANTED { first } else { self.epoch });",
            ],
        ],
    },
    Bug {
        name: "a subscription starts no new epoch",
        subject: Subject::SubscriptionEpochs,
        patches: &[["readback.rs", "self.epoch += 1;", "self.epoch += u64::from(!PLANTED);"]],
    },
    Bug {
        name: "frames are delivered in the order in which their maps end",
        subject: Subject::SubscriptionEpochs,
        patches: &[[
            "readback.rs",
            "// Maps may end in any order, so a frame waits for those before it.",
            "if PLANTED { ring.in_flight.make_contiguous().sort_by_key(|transfer| \
                 transfer.mapped.get().is_none()); }",
        ]],
    },
    Bug {
        name: "a failed map keeps its place in the ring for ever",
        subject: Subject::SubscriptionEpochs,
        patches: &[[
            "readback.rs",
            "|transfer| transfer.mapped.get().is_some()",
            "|transfer| transfer.mapped.get().is_some_and(|mapped| mapped.is_ok() || !PLANTED)",
        ]],
    },
];
