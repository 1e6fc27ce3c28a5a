//! From `[world]` tables and `blocks` to dimensions and fills, and from a view's keys to its style.

use std::sync::Arc;

use viewproof_world::{Block, Dimension, Dimensions, Edit, Fill, Kind, Leaves, Quality, Terrain, ViewStyle};

use super::format::{self};
use super::tables::{FillTable, ViewTable, WorldTable};
use crate::assets::Assets;
use crate::error::{At, Result, ensure, unknown};

/// The world as the tables and events so far have left it.
pub(super) struct WorldReader {
    pub dimensions: Dimensions,
    /// Where views are that name no dimension.
    pub current: Arc<str>,
    /// Then the blocks, and which dimensions there are, are a server's business.
    is_remote: bool,
    edited: usize,
}

impl FillTable {
    fn fill(&self) -> Result<Fill> {
        let block = match (self.block.as_deref(), self.color.map(|color| color.0)) {
            (None, None) => return Err("it needs a `block` or a `color`".into()),
            (None, Some([r, g, b, 1.0])) => Some(Block::solid([r, g, b])),
            (None | Some("glass"), Some(color)) => Some(Block::glass(color)),
            (Some("lamp"), Some([r, g, b, _])) => Some(Block::glowing([r, g, b])),
            (Some("banner"), color) => Some(Block::banner(color.map_or([1.0; 3], |[r, g, b, _]| [r, g, b]))),
            (Some(_), Some(_)) => {
                return Err("of the named blocks, only glass, lamp and banner take a `color`".into());
            }
            (Some("air"), None) => None,
            (Some(name), None) => {
                let names = Kind::NAMED.iter().map(|(name, _)| *name).chain(["air", "banner"]);
                let found = Kind::NAMED.iter().find(|(known, _)| *known == name);
                Some(found.ok_or_else(|| unknown("block", name, names))?.1.into())
            }
        };
        Ok(Fill::new(self.from.0.into(), self.to.unwrap_or(self.from).0.into(), block)?)
    }
}

impl WorldReader {
    pub fn new(is_remote: bool) -> Self {
        let current: Arc<str> = Dimension::DEFAULT_NAME.into();
        Self { dimensions: [(current.clone(), Dimension::default())].into(), current, is_remote, edited: 0 }
    }

    pub fn read(&mut self, table: &WorldTable, assets: &mut Assets) -> Result<()> {
        self.add(Dimension::DEFAULT_NAME, table, assets)?;
        for (name, table) in &table.dimensions {
            ensure!(name != Dimension::DEFAULT_NAME, "`[world]` itself is the dimension {name:?}");
            ensure!(
                table.dimensions.is_empty() && table.dimension.is_none(),
                "dimension {name:?} cannot have dimensions of its own"
            );
            self.add(name, table, assets).at(format_args!("dimension {name:?}"))?;
        }
        self.current = self.named(table.dimension.as_deref())?;
        Ok(())
    }

    /// An event goes to a dimension that there is, or to a new one that it describes.
    pub fn switch(&mut self, table: &WorldTable, assets: &mut Assets) -> Result<()> {
        ensure!(table.dimensions.is_empty(), "an event cannot add `dimensions`: list them under [world]");
        if table.dimension.is_some() {
            let describes = table.path.is_some()
                || table.seed.is_some()
                || table.terrain.is_some()
                || !table.blocks.is_empty();
            ensure!(!describes, "it takes either a `dimension` to go to, or the keys of a new one");
            self.current = self.named(table.dimension.as_deref())?;
            return Ok(());
        }
        let unused = (2..)
            .map(|number| format!("world {number}"))
            .find(|name| !self.dimensions.contains_key(name.as_str()));
        self.current = unused.unwrap_or_default().into();
        self.add(&self.current.clone(), table, assets)
    }

    pub fn named(&self, name: Option<&str>) -> Result<Arc<str>> {
        match name {
            None => Ok(self.current.clone()),
            Some(name) if self.is_remote || self.dimensions.contains_key(name) => Ok(name.into()),
            Some(name) => Err(unknown("dimension", name, self.dimensions.keys().map(|name| &**name))),
        }
    }

    pub fn edits(&mut self, tables: &[FillTable]) -> Result<Vec<Edit>> {
        self.edited += tables.len();
        ensure!(
            self.edited <= Edit::MAX_FILLS,
            "the events fill over {} boxes, which is the limit",
            Edit::MAX_FILLS
        );
        let edit = |table: &FillTable| -> Result<Edit> {
            Ok(Edit::Fill(self.named(table.dimension.as_deref())?, table.fill()?))
        };
        tables.iter().zip(1..).map(|(table, number)| edit(table).at(format_args!("box {number}"))).collect()
    }

    /// Its dimension is the current one if it names none.
    pub fn style(&self, view: &ViewTable, assets: &mut Assets) -> Result<ViewStyle> {
        let mut style = ViewStyle::default();
        style.dimension = self.named(view.dimension.as_deref())?;
        style.packs = view.packs.iter().flatten().map(|path| assets.pack(path)).collect::<Result<_>>()?;
        let quality = &mut style.quality;
        quality.leaves = if view.leaves == Some(format::Leaves::Fast) { Leaves::Fast } else { Leaves::Fancy };
        quality.ambient_occlusion = view.ambient_occlusion == Some(true);
        quality.voxel_light = view.voxel_light == Some(true);
        quality.mip_levels = view.mip_levels.unwrap_or(quality.mip_levels);
        let levels = quality.mip_levels;
        let most = Quality::MAX_MIP_LEVELS;
        ensure!(levels <= most, "`mip_levels` must be from 0 to {most}, not {levels}");
        Ok(style)
    }

    fn add(&mut self, name: &str, table: &WorldTable, assets: &mut Assets) -> Result<()> {
        let is_generated = table.seed.is_some() || table.terrain.is_some();
        let terrain = match table.terrain {
            None | Some(format::Terrain::Hills) => Terrain::Hills,
            Some(format::Terrain::Dunes) => Terrain::Dunes,
            Some(format::Terrain::Caverns) => Terrain::Caverns,
        };
        let dimension = match (&table.path, is_generated) {
            (Some(_), true) => return Err("it has both a `path` and a `seed` or `terrain`: keep one".into()),
            (Some(path), false) if !self.is_remote => assets.dimension(path)?,
            (None, true) => Dimension::generated(terrain, table.seed.unwrap_or(0) as u64),
            _ => Dimension::default(),
        };
        ensure!(
            table.blocks.len() <= Edit::MAX_FILLS,
            "it has over {} boxes of `blocks`, which is the limit",
            Edit::MAX_FILLS
        );
        ensure!(
            table.blocks.iter().all(|fill| fill.dimension.is_none()),
            "only an event's `blocks` take a `dimension`"
        );
        let fills =
            table.blocks.iter().zip(1..).map(|(table, number)| table.fill().at(format_args!("box {number}")));
        self.dimensions.insert(name.into(), dimension.with_fills(fills.collect::<Result<Vec<_>>>()?));
        Ok(())
    }
}
