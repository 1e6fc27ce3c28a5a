//! From `[[canvas]]` tables to canvases.

use std::sync::Arc;

use glam::{DAffine2, DVec2};
use viewproof_core::canvas::{Canvas, Item, Light, LightSource};
use viewproof_core::model::{Filter, Paint, Sampler, Wrap};

use super::format::{self, Align, Number, Point};
use super::models::view_paint;
use super::named::Named;
use super::parse;
use super::tables::{CanvasLightTable, CanvasTable, EventTable, ItemTable, OccluderTable, ViewTable};
use crate::DEFAULT_SIZE;
use crate::assets::Assets;
use crate::error::{At, Result, ensure, unknown};
use crate::vector::{Font, Shape};

const FONT_SIZE: f64 = 16.0;
const SHADOW_LENGTH: f64 = 16384.0;

/// A canvas as the events so far have left it.
pub(super) struct CanvasReader {
    pub table: CanvasTable,
    /// What each item's table has become, so that an event rasterizes only what it changes.
    items: Vec<Option<Vec<Item>>>,
    built: Option<Arc<Canvas>>,
}

fn point(key: Option<Point>) -> DVec2 {
    key.map_or(DVec2::ZERO, |point| point.wide().into())
}

fn number(key: Option<Number>, usual: f64) -> f64 {
    key.map_or(usual, |number| number.0)
}

/// The place of the part with this name.
fn part_named<T>(
    kind: &str,
    parts: &Option<Vec<T>>,
    wanted: &str,
    name: fn(&T) -> &Option<String>,
) -> Result<usize> {
    let names = || parts.iter().flatten().map(|part| name(part).as_deref());
    names().position(|name| name == Some(wanted)).ok_or_else(|| unknown(kind, wanted, names().flatten()))
}

fn check_names<T>(kind: &'static str, parts: &Option<Vec<T>>, name: fn(&T) -> &Option<String>) -> Result<()> {
    Named::new(kind, parts.iter().flatten().filter_map(|part| Some((Some(name(part).clone()?), ()))))
        .map(drop)
}

impl CanvasReader {
    pub fn new(table: CanvasTable) -> Self {
        Self { table, items: Vec::new(), built: None }
    }

    pub fn view(&self) -> &str {
        self.table.view.as_deref().unwrap_or("main")
    }

    pub fn change(&mut self, event: &EventTable, set: toml::Table) -> Result<()> {
        let table = &mut self.table;
        match (&event.item, &event.light, &event.occluder) {
            (None, None, None) => {
                self.items.retain(|_| !set.contains_key("item"));
                table.overlay(parse::table(set)?);
            }
            (Some(name), None, None) => {
                let index = part_named("item", &table.item, name, |item| &item.name)?;
                table.item.get_or_insert_default()[index].overlay(parse::table(set)?);
                self.items.iter_mut().skip(index).take(1).for_each(|built| *built = None);
            }
            (None, Some(name), None) => {
                let index = part_named("light", &table.light, name, |light| &light.name)?;
                table.light.get_or_insert_default()[index].overlay(parse::table(set)?);
            }
            (None, None, Some(name)) => {
                let index = part_named("occluder", &table.occluder, name, |occluder| &occluder.name)?;
                table.occluder.get_or_insert_default()[index].overlay(parse::table(set)?);
            }
            _ => return Err("it takes only one of `item`, `light` and `occluder`".into()),
        }
        self.built = None;
        Ok(())
    }

    pub fn canvas(
        &mut self,
        name: &str,
        assets: &mut Assets,
        views: &Named<ViewTable>,
    ) -> Result<Arc<Canvas>> {
        if let Some(built) = &self.built {
            return Ok(built.clone());
        }
        let (table, items) = (&self.table, self.table.item.as_deref().unwrap_or_default());
        check_names("item", &table.item, |item| &item.name)?;
        check_names("light", &table.light, |light| &light.name)?;
        check_names("occluder", &table.occluder, |occluder| &occluder.name)?;
        let mut canvas = Canvas::new(name, table.layer.unwrap_or(0));
        canvas.offset = point(table.offset);
        canvas.ambient = table.ambient.map_or(canvas.ambient, format::Color::rgb);
        self.items.resize(items.len(), None);
        for ((item, built), number) in items.iter().zip(&mut self.items).zip(1..) {
            let made = built
                .take()
                .map_or_else(|| item.items(assets, views), Ok)
                .at(format_args!("item {number}"))?;
            canvas.items.extend_from_slice(built.insert(made));
        }
        for (light, number) in table.light.iter().flatten().zip(1..) {
            canvas.lights.push(light.light(canvas.layer).at(format_args!("light {number}"))?);
        }
        canvas.occluders = table.occluder.iter().flatten().map(OccluderTable::corners).collect();
        Ok(self.built.insert(canvas.into()).clone())
    }
}

impl OccluderTable {
    fn corners(&self) -> Vec<DVec2> {
        self.points.iter().flatten().map(|corner| point(self.position) + point(Some(*corner))).collect()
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

impl ItemTable {
    fn items(&self, assets: &mut Assets, views: &Named<ViewTable>) -> Result<Vec<Item>> {
        let (scale, angle) = (DVec2::splat(number(self.scale, 1.0)), number(self.rotation, 0.0).to_radians());
        let place = DAffine2::from_scale_angle_translation(scale, angle, point(self.position));
        let is_shape = self.path.is_some() || self.text.is_some();
        for (key, given, applies) in [
            ("size", self.size.is_some(), !is_shape),
            ("texture", self.texture.is_some(), !is_shape),
            ("filter", self.filter.is_some(), self.texture.is_some()),
            ("stroke", self.stroke.is_some(), is_shape),
            ("stroke_width", self.stroke_width.is_some(), self.stroke.is_some()),
            ("path", self.path.is_some(), self.text.is_none()),
            ("font", self.font.is_some(), self.text.is_some()),
            ("font_size", self.font_size.is_some(), self.text.is_some()),
            ("align", self.align.is_some(), self.text.is_some()),
        ] {
            ensure!(applies || !given, "`{key}` does not go with the item's other keys");
        }
        let shape = match (&self.path, &self.text) {
            (Some(data), _) => Shape::path(data)?,
            (_, Some(text)) => self.lettering(text, assets)?,
            _ => return Ok(vec![self.rectangle(place, assets, views)?]),
        };
        // A path with a stroke and no colour is only a line.
        let fill = self
            .color
            .map(|color| color.0)
            .or((self.stroke.is_none() || self.text.is_some()).then_some([1.0; 4]));
        let width = number(self.stroke_width, 1.0);
        ensure!(
            width > 0.0 && width <= 1024.0,
            "`stroke_width` must be above 0 and at most 1024, not {width}"
        );
        let mut layers = [
            fill.map(|color| (shape.clone(), color)),
            self.stroke.map(|color| (shape.stroked(width as f32), color.0)),
        ];
        // Behind letters, a stroke leaves them whole.
        if self.text.is_some() {
            layers.reverse();
        }
        let items =
            layers.into_iter().flatten().filter_map(|(shape, color)| shape.fill(place, color).transpose());
        Ok(items.collect::<Result<_, _>>()?)
    }

    fn lettering(&self, text: &str, assets: &mut Assets) -> Result<Shape> {
        let (font, size) = (
            self.font.as_deref().map(|path| assets.font(path)).transpose()?,
            number(self.font_size, FONT_SIZE),
        );
        ensure!(size > 0.0, "`font_size` must be above 0, not {size}");
        let anchor = match self.align {
            None | Some(Align::Left) => 0.0,
            Some(Align::Center) => 0.5,
            Some(Align::Right) => 1.0,
        };
        Ok(Shape::text(text, font.as_deref().unwrap_or(&Font::default()), size as f32, anchor))
    }

    fn rectangle(&self, place: DAffine2, assets: &mut Assets, views: &Named<ViewTable>) -> Result<Item> {
        let mut item =
            Item::rectangle(DVec2::ZERO, point(self.size), self.color.map_or([1.0; 4], |color| color.0));
        item.transform = place * item.transform;
        let Some(texture) = &self.texture else {
            ensure!(self.size.is_some(), "it needs `size`, `texture`, `path` or `text`");
            return Ok(item);
        };
        let mut fit = |own: [u32; 2]| {
            let own = DVec2::from(own.map(f64::from));
            item.transform = place * DAffine2::from_scale(self.size.map_or(own, |size| size.wide().into()));
            item.transform
                == DAffine2::from_translation(item.transform.translation.round()) * DAffine2::from_scale(own)
        };
        if let Some((view, paint)) = view_paint(texture) {
            ensure!(
                self.filter.is_none(),
                "a view is read with a bilinear filter, so `filter` does not apply"
            );
            fit(views.entries[views.index(view)?].1.size.map_or(DEFAULT_SIZE, |size| size.0));
            return Ok(item.painted(paint));
        }
        let sharp = assets.texture(texture, Sampler::new(Wrap::Clamp, Filter::Nearest, None))?;
        // One to one, the nearest texel is what a bilinear filter would give, and is exact.
        let is_sharp = fit([sharp.levels()[0].width, sharp.levels()[0].height])
            || self.filter == Some(format::Filter::Nearest);
        let smooth = Sampler::new(Wrap::Clamp, Filter::Linear, Some(Filter::Linear));
        Ok(item.painted(Paint::Texture(if is_sharp { sharp } else { assets.texture(texture, smooth)? })))
    }
}
