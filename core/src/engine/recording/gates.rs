//! Which parts of which models one camera draws.

use std::ops::Range;

use glam::DVec3;

use super::ViewRecorder;
use crate::engine::models::shown_view;
use crate::ids::ViewId;
use crate::model::rig::Part;
use crate::model::{Layer, Topology};
use crate::plan::Reason;
use crate::plan::scene_builder::DrawItem;
use crate::scheduler::Mode;
use crate::viewports::Read;
use crate::{Fault, Frustum};

/// What a camera is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The plan says what this one left out.
    FirstEye,
    OtherEye,
    /// It takes only solid triangles, and shows no views.
    ShadowMap,
}

/// One camera of one view.
#[derive(Clone, Copy)]
pub(super) struct CullQuery {
    pub view: ViewId,
    /// Where distance limits are measured from.
    pub eye: DVec3,
    pub frustum: Frustum,
    pub purpose: Purpose,
}

/// What passed the gates.
#[derive(Default)]
pub(super) struct Gathered {
    pub items: Vec<DrawItem>,
    /// The reads that could not be declared, because they depend on the host's marks.
    pub observed: Vec<Read<ViewId>>,
    /// How many models the view has, drawn or not.
    pub models: u32,
}

impl ViewRecorder<'_> {
    pub(super) fn gather(&mut self, query: &CullQuery) -> Gathered {
        let mut gathered =
            Gathered { items: std::mem::take(&mut self.frame.spare_items), ..Gathered::default() };
        for index in 0..self.frame.mounts.len() {
            let mount = &self.frame.mounts[index];
            let scheduler = self.models.scheduler();
            if !mount.is_for(query.view) {
                continue;
            }
            gathered.models += 1;
            let mut stopped = mount.gate(scheduler, query.eye, &query.frustum);
            if stopped.is_none() {
                if !mount.shows.is_empty() && scheduler.policy(&mount.instance).mode == Mode::HostRenderer {
                    gathered.observed.extend(&mount.shows);
                }
                stopped = self.gather_parts(query, index, &mut gathered).err();
            }
            if let Some(reason) = stopped.filter(|_| query.purpose == Purpose::FirstEye) {
                self.omit(query.view, Some(self.frame.mounts[index].key.1.clone()), reason);
            }
        }
        gathered
    }

    fn gather_parts(
        &mut self,
        query: &CullQuery,
        index: usize,
        gathered: &mut Gathered,
    ) -> Result<(), Reason> {
        let mount = &self.frame.mounts[index];
        let casts = query.purpose == Purpose::ShadowMap;
        let reads = if mount.is_screen && !casts { self.models.shown_by(&mount.key) } else { &[] };
        let shown: Vec<_> =
            reads.iter().map(|read| (self.views.shown_image(read, self.recorder).0, read.clone())).collect();
        let parts = self.parts_of(index)?;
        let layers = self.views[query.view].settings.layers;
        let before = gathered.items.len();
        if !self.data.has_room(2 * parts.len() * size_of::<DrawItem>()) {
            return Ok(());
        }
        for (bounds, item) in &self.frame.parts[parts] {
            let Part { material, mesh, .. } = item.part();
            let solid = material.layer == Layer::Diffuse && mesh.topology == Topology::Triangles;
            if layers.contains(material.layer) && (solid || !casts) && query.frustum.may_see(*bounds) {
                let read = material.paint.as_ref().and_then(shown_view);
                let shown = shown.iter().find(|(_, of)| Some(of) == read.as_ref()).map(|(image, _)| *image);
                gathered.items.push(DrawItem { instance: gathered.models, shown, ..item.clone() });
            }
        }
        if gathered.items.len() > before { Ok(()) } else { Err(Reason::OutOfView) }
    }

    /// A mount is readied and posed when the first view of a frame needs it.
    fn parts_of(&mut self, index: usize) -> Result<Range<usize>, Reason> {
        let mount = &mut self.frame.mounts[index];
        let first = self.frame.parts.len();
        if let Some(parts) = &mount.parts {
            return Ok(parts.clone());
        }
        let subject = (&mount.key, &mount.world_from_model);
        let time = (self.frame.number, self.frame.seconds);
        let placed = self.models.place(subject, time, &mut self.frame.parts, self.recorder);
        placed.map_err(|error| Reason::Failed(Fault::new(error)))?;
        Ok(mount.parts.insert(first..self.frame.parts.len()).clone())
    }
}
