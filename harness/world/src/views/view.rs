//! One view's subscription, meshes and mounts.

use std::sync::Arc;

use glam::{DVec3, IVec3};
use viewproof_core::engine::{Mount, Outlook, Scenery, ViewId};
use viewproof_core::model::{Model, Node};
use viewproof_core::mounts::Appearance;
use viewproof_core::stream::{Area, CameraId, ChunkPos, Client, MeshCache, MeshJob, Shared};
use viewproof_core::{Fault, Invalid, Pose};

use super::entities::Cast;
use super::{MeshedChunk, SharedStyle, ViewStyle};
use crate::atlas::Atlas;
use crate::column::origin_of;
use crate::mesher::{Style, Surfaces};
use crate::{Block, Column, Pack, Quality};

/// The name that a view's blocks are mounted under.
const WORLD: &str = "[world]";
/// Vertices are measured from a point on a grid of this many chunks, so `f32` holds them anywhere in the world.
const ANCHOR_SPACING: i32 = 64;

type Chunks = Client<Arc<Column>>;
pub(super) type Atlases = Shared<(Vec<Arc<Pack>>, u32), Atlas>;

pub(super) struct Meshed {
    pub view: ViewId,
    pub job: MeshJob<Arc<Column>, Style>,
    pub surfaces: Result<Surfaces, Invalid>,
}

pub(super) struct RemoteView {
    pub camera: CameraId,
    pub meshes: MeshCache<(MeshedChunk, Result<Surfaces, Invalid>), Style>,
    /// Those whose meshes are mounted.
    chunks: Vec<MeshedChunk>,
    /// `None` while it has no eye.
    sight: Option<(DVec3, Area)>,
    style: Option<(ViewStyle, Arc<Style>)>,
    cast: Cast,
}

pub(super) fn anchor_near(ChunkPos { x, z }: ChunkPos) -> IVec3 {
    let [x, z] = [x, z].map(|at| (at + ANCHOR_SPACING / 2).div_euclid(ANCHOR_SPACING) * ANCHOR_SPACING);
    origin_of(ChunkPos { x, z })
}

impl RemoteView {
    pub fn new(camera: CameraId) -> Self {
        Self {
            camera,
            meshes: Default::default(),
            chunks: Vec::new(),
            sight: None,
            style: None,
            cast: Default::default(),
        }
    }

    pub fn chunks(&self) -> &[MeshedChunk] {
        &self.chunks
    }

    pub fn entities(&self) -> impl Iterator<Item = (&str, Pose)> {
        self.cast.poses()
    }

    pub fn is_watching(&self, client: &Chunks) -> bool {
        self.sight.is_some() && client.failure(self.camera).is_none()
    }

    pub fn chunk_count(&self) -> usize {
        self.sight.as_ref().map_or(0, |(_, area)| area.chunk_count())
    }

    pub fn aim(
        &mut self,
        outlook: &Outlook,
        wanted: ViewStyle,
        client: &mut Chunks,
        atlases: &mut Atlases,
    ) -> Result<(), Invalid> {
        let area = |eye| {
            Area::new(wanted.dimension.clone(), ChunkPos::holding(eye), outlook.render_distance.chunks())
        };
        self.sight = outlook.eye.map(|eye| area(eye).map(|area| (eye, area))).transpose()?;
        client.watch(self.camera, self.sight.as_ref().map(|(_, area)| area.clone()));
        let Some(anchor) = self.sight.as_ref().map(|(_, area)| anchor_near(area.center())) else {
            return Ok(());
        };
        if self.style.as_ref().is_some_and(|(held, _)| held.dimension != wanted.dimension) {
            self.cast.forget_motion();
        }
        if self.style.as_ref().is_none_or(|(held, style)| *held != wanted || style.anchor != anchor) {
            let mip_levels = wanted.quality.mip_levels.min(Quality::MAX_MIP_LEVELS);
            let atlas =
                atlases.lease((wanted.packs.clone(), mip_levels), || Atlas::new(&wanted.packs, mip_levels));
            let style = Style { atlas: Some(atlas), quality: wanted.quality, anchor };
            self.style = Some((wanted, Arc::new(style)));
        }
        Ok(())
    }

    pub fn plan(&mut self, client: &mut Chunks) -> Vec<MeshJob<Arc<Column>, Style>> {
        let held = client.replica_mut(self.camera).zip(self.style.as_ref());
        held.map_or(Vec::new(), |(replica, (_, style))| self.meshes.plan(replica, style))
    }

    pub fn show(
        &mut self,
        id: ViewId,
        scenery: &mut Scenery<'_>,
        client: &Chunks,
        shared_style: &SharedStyle,
        seconds: f64,
    ) -> Result<(), Fault> {
        client.failure(self.camera).cloned().map_or(Ok(()), Err)?;
        let (Some((eye, _)), Some((_, style)), Some(replica)) =
            (&self.sight, &self.style, client.replica(self.camera))
        else {
            return Ok(());
        };
        let mut appearance = Appearance::default();
        appearance.lighting = shared_style.lighting;
        appearance.transform = Pose::at(style.anchor.as_dvec3()).into();
        let mounted = match self.meshes.take_if_changed() {
            Some(meshes) => {
                let surfaces: Vec<_>;
                (self.chunks, surfaces) = meshes.cloned().unzip();
                let surfaces = surfaces.into_iter().collect::<Result<Vec<_>, _>>().map_err(Fault::new)?;
                let model =
                    Model::new(vec![Node::drawing(surfaces.concat())], Vec::new()).map_err(Fault::new)?;
                scenery.mount(id, WORLD, Mount::new(model).of_blocks().appearance(appearance))
            }
            None => scenery.set_appearance(id, WORLD, appearance),
        };
        mounted.map_err(Fault::new)?;
        let around_eye =
            replica.chunk(ChunkPos::holding(*eye)).and_then(|column| column.block(eye.floor().as_ivec3()));
        scenery.set_fluid(id, around_eye.and_then(Block::fluid));
        self.cast.show(id, scenery, replica.entities(), shared_style, seconds).map_err(Fault::new)
    }
}
