//! From `[[canvas]]` tables and their events to edits, each checked by itself.

use std::collections::HashMap;
use std::sync::Arc;

use glam::DVec2;
use viewproof_core::canvas::{Canvas, Light, LightSource};
use viewproof_core::private::loading;

use super::format::{self, number, point};
use super::named::Named;
use super::parse;
use super::tables::{CanvasLightTable, CanvasTable, EventTable, ItemTable, OccluderTable, ViewTable};
use crate::assets::Assets;
use crate::canvases::{CanvasDrawing, CanvasEdit, CanvasKeys, Contour, Occluder};
use crate::error::{At, Result, ensure, unknown};

const SHADOW_LENGTH: f64 = 16384.0;

/// The places of a canvas's parts of one kind, by name.
#[derive(Default)]
struct Names(HashMap<String, usize>);

impl Names {
    fn new<'a>(kind: &str, names: impl Iterator<Item = &'a Option<String>>) -> Result<Self> {
        let mut places = HashMap::new();
        for (index, name) in names.enumerate().filter_map(|(index, name)| Some((index, name.as_ref()?))) {
            ensure!(!name.is_empty(), "{kind} {} has an empty name", index + 1);
            ensure!(places.insert(name.clone(), index).is_none(), "a second {kind} is named {name:?}");
        }
        Ok(Self(places))
    }

    fn index(&self, kind: &str, wanted: &str) -> Result<usize> {
        self.0.get(wanted).copied().ok_or_else(|| {
            let mut known: Vec<_> = self.0.iter().collect();
            known.sort_by_key(|(_, index)| **index);
            unknown(kind, wanted, known.into_iter().map(|(name, _)| name.as_str()))
        })
    }
}

/// A canvas as the events so far have left it.
#[derive(Default)]
pub(super) struct CanvasReader {
    table: CanvasTable,
    item_names: Names,
    light_names: Names,
    occluder_names: Names,
    /// Each item's, which events that only move or colour it share.
    contours: Vec<Option<Arc<Contour>>>,
    occluders: Vec<Occluder>,
}

/// What the parts of a canvas may refer to.
pub(super) struct Surroundings<'a> {
    pub name: &'a str,
    pub assets: &'a mut Assets,
    pub views: &'a Named<ViewTable>,
}

impl Surroundings<'_> {
    /// Holds some parts to the engine's rules, on a canvas of their own.
    pub fn check(&self, fill: impl FnOnce(&mut Canvas)) -> Result<()> {
        let mut canvas = Canvas::new(self.name, 0);
        fill(&mut canvas);
        // The caller names the canvas.
        let named = format!("canvas {:?}: ", self.name);
        Ok(loading::check_canvas(&canvas)
            .map_err(|cause| cause.to_string().trim_start_matches(&named).to_owned())?)
    }
}

impl CanvasReader {
    pub fn view(&self) -> &str {
        self.table.view.as_deref().unwrap_or("main")
    }

    /// The lights and the corners of occluders that it adds to its view's.
    pub fn totals(&self) -> [usize; 2] {
        let corners = self.occluders.iter().map(|occluder| occluder.points.len()).sum();
        if self.table.hidden == Some(true) {
            [0; 2]
        } else {
            [self.table.light.iter().flatten().count(), corners]
        }
    }

    pub fn change(
        &mut self,
        event: &EventTable,
        set: toml::Table,
        around: &mut Surroundings<'_>,
    ) -> Result<Vec<CanvasEdit>> {
        let edit = match (&event.item, &event.light, &event.occluder) {
            (None, None, None) => return self.overlay(parse::table(set)?, around),
            (Some(name), None, None) => {
                let index = self.item_names.index("item", name)?;
                let set = parse::table::<ItemTable>(set)?;
                self.contours[index].take_if(|_| set.reshapes());
                self.table.item.get_or_insert_default()[index].overlay(set);
                CanvasEdit::Item(index, self.drawing(index, around)?)
            }
            (None, Some(name), None) => {
                let index = self.light_names.index("light", name)?;
                self.table.light.get_or_insert_default()[index].overlay(parse::table(set)?);
                self.lights(around)?
            }
            (None, None, Some(name)) => {
                let index = self.occluder_names.index("occluder", name)?;
                let set = parse::table::<OccluderTable>(set)?;
                let held = &mut self.occluders[index];
                let new = set.occluder();
                held.position = if set.position.is_some() { new.position } else { held.position };
                held.points = if set.points.is_some() { new.points } else { held.points.clone() };
                around.check(|canvas| canvas.occluders.push(held.corners()))?;
                CanvasEdit::Occluder(index, held.clone())
            }
            _ => return Err("it takes only one of `item`, `light` and `occluder`".into()),
        };
        Ok(vec![edit])
    }

    /// Takes the keys of a `[[canvas]]`, or of an event on the whole of one.
    pub fn overlay(
        &mut self,
        mut newer: CanvasTable,
        around: &mut Surroundings<'_>,
    ) -> Result<Vec<CanvasEdit>> {
        let has_items = newer.item.is_some();
        let occluders = newer.occluder.take();
        self.table.overlay(newer);
        around.views.index(self.view())?;
        let mut blank = Canvas::new(around.name, self.table.layer.unwrap_or(0));
        blank.offset = point(self.table.offset);
        blank.ambient = self.table.ambient.map_or(blank.ambient, format::Color::rgb);
        around.check(|canvas| canvas.clone_from(&blank))?;
        let keys = CanvasKeys { blank, view: self.view().into(), hidden: self.table.hidden == Some(true) };
        // A light's layers are by default its canvas's own, so the lights follow any change.
        self.light_names = Names::new("light", self.table.light.iter().flatten().map(|light| &light.name))?;
        let mut edits = vec![CanvasEdit::Keys(keys), self.lights(around)?];
        if let Some(items) = self.table.item.as_ref().filter(|_| has_items) {
            self.item_names = Names::new("item", items.iter().map(|item| &item.name))?;
            self.contours = vec![None; items.len()];
            let drawings = (0..items.len()).map(|index| self.drawing(index, around));
            edits.push(CanvasEdit::Items(drawings.collect::<Result<_>>()?));
        }
        if let Some(tables) = occluders {
            self.occluder_names = Names::new("occluder", tables.iter().map(|occluder| &occluder.name))?;
            self.occluders = tables.iter().map(OccluderTable::occluder).collect();
            around.check(|canvas| canvas.occluders.extend(self.occluders.iter().map(Occluder::corners)))?;
            edits.push(CanvasEdit::Occluders(self.occluders.clone()));
        }
        Ok(edits)
    }

    fn drawing(&mut self, index: usize, around: &mut Surroundings<'_>) -> Result<CanvasDrawing> {
        let table = &self.table.item.get_or_insert_default()[index];
        table.drawing(&mut self.contours[index], around).at(format_args!("item {}", index + 1))
    }

    fn lights(&self, around: &Surroundings<'_>) -> Result<CanvasEdit> {
        let tables = self.table.light.iter().flatten().zip(1..);
        let layer = self.table.layer.unwrap_or(0);
        let lights = tables.map(|(light, number)| light.light(layer).at(format_args!("light {number}")));
        let lights: Vec<Light> = lights.collect::<Result<_>>()?;
        around.check(|canvas| canvas.lights.clone_from(&lights))?;
        Ok(CanvasEdit::Lights(lights))
    }
}

impl OccluderTable {
    fn occluder(&self) -> Occluder {
        let points = self.points.iter().flatten().map(|corner| DVec2::from(corner.wide()));
        Occluder { position: point(self.position), points: points.collect() }
    }
}

impl CanvasLightTable {
    fn light(&self, own_layer: i32) -> Result<Light> {
        let source = match (self.position, self.radius, self.direction, self.shadow_length) {
            (Some(_), Some(radius), None, None) => LightSource::Point(point(self.position), radius.0),
            (None, None, Some(_), length) => {
                let towards = point(self.direction).try_normalize().ok_or("its `direction` is zero")?;
                LightSource::Directional(towards * number(length, SHADOW_LENGTH))
            }
            (Some(_), Some(_), None, Some(_)) => return Err("`shadow_length` needs `direction`".into()),
            _ => return Err("it needs `position` and `radius`, or else `direction`".into()),
        };
        let [first, last] = self.layers.map_or([own_layer; 2], |layers| layers.0);
        ensure!(first <= last, "`layers` is the lowest layer and then the highest, not [{first}, {last}]");
        let color = self
            .color
            .map_or([1.0; 3], format::Color::rgb)
            .map(|channel| channel * number(self.energy, 1.0) as f32);
        let mut light = Light::new(source, color, first..=last);
        light.shadows = self.shadows.unwrap_or(true);
        Ok(light)
    }
}
