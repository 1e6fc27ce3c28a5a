//! A view's blocks, with no server, subscription or cache.

use std::collections::BTreeMap;
use std::sync::Arc;

use viewproof_core::model::{Model, Node};
use viewproof_core::stream::{Area, ChunkPos};
use viewproof_core::{Invalid, Pose};

use super::view::anchor_near;
use super::{MeshedChunk, ViewStyle};
use crate::atlas::Atlas;
use crate::mesher::{Style, mesh_chunk};
use crate::{Dimension, Quality};

impl Dimension {
    /// What a view that watches `area` draws of it once it is ready, and where that model stands.
    #[doc(hidden)]
    pub fn to_model(&self, area: &Area, style: &ViewStyle) -> Result<(Model, Pose), Invalid> {
        let columns: BTreeMap<ChunkPos, _> = area.rings().map(|at| (at, Arc::new(self.column(at)))).collect();
        let shown = columns.keys().filter(|at| area.shows(**at));
        style.model_of(area, shown.map(|&at| (at, at.neighborhood().map(|near| columns[&near].clone()))))
    }
}

impl ViewStyle {
    /// What a view that watches `area` draws of these chunks, and where that model stands.
    #[doc(hidden)]
    pub fn model_of(
        &self,
        area: &Area,
        chunks: impl Iterator<Item = MeshedChunk>,
    ) -> Result<(Model, Pose), Invalid> {
        let atlas = Atlas::new(&self.packs, self.quality.mip_levels.min(Quality::MAX_MIP_LEVELS));
        let style =
            Style { atlas: Some(atlas.into()), quality: self.quality, anchor: anchor_near(area.center()) };
        let mut surfaces = Vec::new();
        for (at, columns) in chunks {
            surfaces.extend(mesh_chunk(at, &columns, &style)?);
        }
        Ok((Model::new(vec![Node::drawing(surfaces)], Vec::new())?, Pose::at(style.anchor.as_dvec3())))
    }
}
