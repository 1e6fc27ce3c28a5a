//! A view's blocks, with no server, subscription or cache.

use std::collections::BTreeMap;
use std::sync::Arc;

use viewproof_core::model::{Model, Node};
use viewproof_core::stream::{Area, ChunkPos};
use viewproof_core::{Invalid, Pose};

use super::ViewStyle;
use super::view::anchor_near;
use crate::atlas::Atlas;
use crate::mesher::{Style, mesh_chunk};
use crate::{Dimension, Quality};

impl Dimension {
    /// What a view that watches `area` draws of it once it is ready, and where that model stands.
    #[doc(hidden)]
    pub fn to_model(&self, area: &Area, style: &ViewStyle) -> Result<(Model, Pose), Invalid> {
        let columns: BTreeMap<ChunkPos, _> = area.rings().map(|at| (at, Arc::new(self.column(at)))).collect();
        let atlas = Atlas::new(&style.packs, style.quality.mip_levels.min(Quality::MOST_MIP_LEVELS));
        let style =
            Style { atlas: Some(atlas.into()), quality: style.quality, anchor: anchor_near(area.center()) };
        let mut surfaces = Vec::new();
        for &at in columns.keys().filter(|at| area.shows(**at)) {
            surfaces.extend(mesh_chunk(at, &at.neighborhood().map(|near| columns[&near].clone()), &style)?);
        }
        Ok((Model::new(vec![Node::drawing(surfaces)], Vec::new())?, Pose::at(style.anchor.as_dvec3())))
    }
}
