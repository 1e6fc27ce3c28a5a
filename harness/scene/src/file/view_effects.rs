//! A view's shader pack, outlines and headset.

use viewproof_core::model::Lighting;
use viewproof_core::private::loading;
use viewproof_core::shaders::{Grade, ShaderPack};
use viewproof_core::xr::Mirror;
use viewproof_core::{Bounds, Outline, Size, SunShadows};

use super::Reader;
use super::format::{self, Optional, Scale, switched};
use super::tables::{GradeTable, HeadsetTable, OutlineTable, ShaderPackTable, ShadowTable};
use crate::assets::Assets;
use crate::cue::{Headset, ViewEffects};
use crate::error::{At, Result};

/// An adult's, in metres.
const EYE_DISTANCE: f64 = 0.064;

/// The name that a key gives, unless it is absent or `false`.
pub(super) fn name_in<'a>(key: &str, value: &'a Option<Optional<String>>) -> Result<Option<&'a str>> {
    match value {
        None | Some(Optional::Off) => Ok(None),
        Some(Optional::Usual) => Err(format!("`{key}` is a name, or false for none").into()),
        Some(Optional::Given(name)) => Ok(Some(name)),
    }
}

impl ShaderPackTable {
    /// Another shader has other variants, so the old one's values go with it.
    pub fn change(&mut self, newer: Self) {
        if let Some(held) = self.variants.as_mut().filter(|_| newer.shader.is_some()) {
            held.retain(|name, _| loading::BUILT_IN_VARIANTS.contains(&name.as_str()));
        }
        self.overlay(newer);
    }

    pub fn pack(&self, name: &str, sun: Lighting, assets: &mut Assets) -> Result<ShaderPack> {
        let shadows = |ShadowTable { distance, cascades, resolution }| {
            let distance = distance.map_or(50.0, |distance| distance.0);
            SunShadows::new(sun.direction(), distance, cascades.unwrap_or(3), resolution.unwrap_or(1024))
        };
        let mut pack = ShaderPack::default();
        pack.name = name.into();
        pack.fog = self.fog.map(Into::into);
        pack.shadows = switched(&self.shadows, ShadowTable::default()).map(shadows).transpose()?;
        pack.grade = switched(&self.grade, GradeTable::default()).map(GradeTable::grade);
        pack.shader = name_in("shader", &self.shader)?.map(|path| assets.shader(path)).transpose()?;
        pack.variants = self.variants.clone().unwrap_or_default();
        pack.validate()?;
        Ok(pack)
    }
}

impl GradeTable {
    fn grade(self) -> Grade {
        let mut grade = Grade::default();
        let narrow = |Scale(channels)| channels.map(|channel| channel as f32);
        grade.saturation = self.saturation.map_or(grade.saturation, |saturation| saturation.0 as f32);
        grade.gain = self.gain.map_or(grade.gain, narrow);
        grade.lift = self.lift.map_or(grade.lift, narrow);
        grade
    }
}

impl OutlineTable {
    fn outline(&self) -> Result<Outline> {
        let color = self.color.map_or([1.0; 3], format::Color::rgb);
        match (self.from, self.to, &self.points) {
            (Some(from), Some(to), None) => {
                Ok(Outline::around(Bounds { min: from.wide().into(), max: to.wide().into() }, color))
            }
            (None, None, Some(points)) => Ok(Outline::through(
                &points.iter().map(|point| point.wide().into()).collect::<Vec<_>>(),
                color,
            )),
            _ => Err("an outline needs `from` and `to` for a box, or else `points` for a line".into()),
        }
    }
}

impl HeadsetTable {
    fn headset(self, eye_size: Size) -> Headset {
        let mirror = match self.mirror {
            None | Some(format::Mirror::Left) => Mirror::Left,
            Some(format::Mirror::Right) => Mirror::Right,
            Some(format::Mirror::Both) => Mirror::Both,
        };
        Headset {
            eye_size,
            eye_distance: self.eye_distance.map_or(EYE_DISTANCE, |distance| distance.0),
            mirror,
        }
    }
}

impl Reader {
    pub(super) fn shader_pack(&mut self, index: usize) -> Result<ShaderPack> {
        let (name, table) = &self.packs.entries[index];
        table
            .pack(name, self.file.light.lighting()?, &mut self.assets)
            .at(format_args!("shader pack {name:?}"))
    }

    pub(super) fn effects(&mut self, index: usize, size: Size) -> Result<ViewEffects> {
        let pack = name_in("shader_pack", &self.views.entries[index].1.shader_pack)?
            .map(|name| self.packs.index(name));
        let pack = pack.map(|index| self.shader_pack(index?)).transpose()?.unwrap_or_default();
        let table = &self.views.entries[index].1;
        let shared = &mut self.shared[index].outlines;
        let read = || table.outlines.iter().flatten().map(OutlineTable::outline).collect::<Result<_>>();
        let outlines = shared.take().map_or_else(read, Ok)?;
        let outlines = shared.insert(outlines).clone();
        let headset = switched(&table.headset, HeadsetTable::default()).map(|table| table.headset(size));
        Ok(ViewEffects { outlines, pack, headset })
    }
}
