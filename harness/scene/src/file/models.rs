//! From a `[[model]]` table to what gets mounted.

use glam::DVec3;
use viewproof_core::model::{Filter, Layer, Lighting, Material, Mesh, Model, Paint, Sampler, Topology, Wrap};
use viewproof_core::mounts::Appearance;
use viewproof_core::scheduler::Mode;
use viewproof_core::{Pose, Transform};

use super::format::{self, Animation, Triple};
use super::tables::{LightTable, ModelTable};
use crate::assets::Assets;
use crate::cue::{MaterialKeys, ModelSource, ModelState, Scheduling};
use crate::error::{Result, ensure, unknown};

impl From<format::Layer> for Layer {
    fn from(layer: format::Layer) -> Self {
        match layer {
            format::Layer::Diffuse => Self::Diffuse,
            format::Layer::Alpha => Self::Alpha,
            format::Layer::Fluid => Self::Fluid,
        }
    }
}

/// The view that a `texture` names, if it names one, and the paint that shows it.
pub(super) fn view_paint(texture: &str) -> Option<(&str, Paint)> {
    let current = texture.strip_prefix("view:").map(|view| (view, Paint::View(view.into())));
    current.or_else(|| texture.strip_prefix("previous:").map(|view| (view, Paint::PreviousView(view.into()))))
}

impl LightTable {
    pub fn lighting(&self) -> Result<Lighting> {
        let default = Lighting::default();
        let direction = self.direction.map_or(default.direction(), |direction| direction.wide().into());
        let ambient = self.ambient.map_or(default.ambient(), |light| light.0 as f32);
        Ok(Lighting::new(direction, ambient, self.diffuse.map_or(default.diffuse(), |light| light.0 as f32))?)
    }
}

impl ModelTable {
    fn has_attributes(&self) -> bool {
        self.indices.is_some()
            || self.normals.is_some()
            || self.uvs.is_some()
            || self.colors.is_some()
            || self.topology.is_some()
    }

    fn has_material(&self) -> bool {
        let sampling = self.wrap.is_some() || self.filter.is_some() || self.mip.is_some();
        let switches = self.unlit.is_some() || self.double_sided.is_some() || self.layer.is_some();
        sampling
            || switches
            || self.color.is_some()
            || self.emissive.is_some()
            || self.texture.is_some()
            || self.alpha_cutoff.is_some()
    }

    /// Whether, as a change, it replaces the model and does not just move or gate it.
    pub fn replaces(&self) -> bool {
        self.reshapes() || self.has_material()
    }

    pub fn change(&mut self, mut newer: Self) {
        if newer.path.is_some()
            || newer.instance_of.is_some()
            || (newer.positions.is_some() && self.positions.is_none())
        {
            self.path = None;
            self.instance_of = None;
            self.positions = None;
            self.animation = None;
            self.indices = None;
            self.normals = None;
            self.uvs = None;
            self.colors = None;
            self.topology = None;
        }
        if newer.visible.is_some() {
            self.schedule = None;
        }
        if let (Some(light), Some(changes)) = (&mut self.light, newer.light.clone()) {
            light.overlay(changes);
            newer.light = None;
        }
        self.overlay(newer);
    }

    /// Whether, as a change, it gives the model another mesh.
    pub fn reshapes(&self) -> bool {
        self.path.is_some() || self.instance_of.is_some() || self.positions.is_some() || self.has_attributes()
    }

    /// `inline` is the model of the table's own `positions`, which is made if it is needed and missing.
    pub fn subject(&self, inline: &mut Option<Model>, assets: &mut Assets) -> Result<ModelSource> {
        let model = match (&self.path, &self.positions, &self.instance_of) {
            (Some(path), None, None) if !self.has_attributes() => assets.model(path)?,
            (None, Some(positions), None) => {
                ensure!(
                    self.texture.is_none() || self.uvs.is_some(),
                    "it has a `texture`, so it needs `uvs`"
                );
                match inline {
                    Some(model) => model.clone(),
                    None => {
                        inline.insert(Model::from_mesh(self.mesh(positions)?, Material::default())?).clone()
                    }
                }
            }
            (None, None, Some(other)) => {
                let own = self.has_attributes()
                    || self.has_material()
                    || self.animation.is_some()
                    || self.policy().is_some();
                ensure!(
                    !own,
                    "with `instance_of`, the mesh, material, animation and schedule are those of {other:?}"
                );
                return Ok(ModelSource::InstanceOf(other.clone()));
            }
            _ => {
                return Err(
                    "it needs exactly one of `path`, `instance_of`, or `positions` with their attributes"
                        .into(),
                );
            }
        };
        let keys = MaterialKeys {
            tint: self.color.map_or([1.0; 4], |color| color.0),
            emissive: self.emissive.map(format::Color::rgb),
            paint: self.texture.as_deref().map(|texture| self.paint(texture, assets)).transpose()?,
            layer: self.layer.map(Layer::from),
            alpha_cutoff: self.alpha_cutoff.map(|cutoff| cutoff.0 as f32),
            unlit: self.unlit == Some(true),
            double_sided: self.double_sided == Some(true),
        };
        Ok(ModelSource::Model(model, self.has_material().then_some(keys)))
    }

    fn mesh(&self, positions: &[Triple]) -> Result<Mesh> {
        let triples = |values: &[Triple]| values.iter().map(|value| value.narrow()).collect::<Vec<_>>();
        let mut mesh = Mesh::builder(triples(positions)).topology(match self.topology {
            None | Some(format::Topology::Triangles) => Topology::Triangles,
            Some(format::Topology::Lines) => Topology::Lines,
            Some(format::Topology::Points) => Topology::Points,
        });
        if let Some(indices) = &self.indices {
            mesh = mesh.indices(indices.clone());
        }
        if let Some(normals) = &self.normals {
            mesh = mesh.normals(triples(normals));
        }
        if let Some(uvs) = &self.uvs {
            mesh = mesh.uvs(uvs.iter().map(|uv| uv.narrow()).collect::<Vec<_>>());
        }
        if let Some(colors) = &self.colors {
            mesh = mesh.colors(colors.iter().map(|color| color.0).collect::<Vec<_>>());
        }
        Ok(mesh.build()?)
    }

    /// The name of the view that it shows, if it shows one.
    pub fn shown_view(&self) -> Option<&str> {
        view_paint(self.texture.as_deref()?).map(|(view, _)| view)
    }

    fn paint(&self, texture: &str, assets: &mut Assets) -> Result<Paint> {
        if let Some((_, paint)) = view_paint(texture) {
            let own_sampler = self.wrap.is_some() || self.filter.is_some() || self.mip.is_some();
            ensure!(
                !own_sampler,
                "a view is always read clamped and bilinear, so `wrap`, `filter` and `mip` do not apply"
            );
            return Ok(paint);
        }
        let wrap = match self.wrap {
            None | Some(format::Wrap::Repeat) => Wrap::Repeat,
            Some(format::Wrap::Mirror) => Wrap::Mirror,
            Some(format::Wrap::Clamp) => Wrap::Clamp,
        };
        let filter =
            if self.filter == Some(format::Filter::Nearest) { Filter::Nearest } else { Filter::Linear };
        let mip = match self.mip {
            None | Some(format::Mip::Linear) => Some(Filter::Linear),
            Some(format::Mip::Nearest) => Some(Filter::Nearest),
            Some(format::Mip::None) => None,
        };
        Ok(Paint::Texture(assets.texture(texture, Sampler::new(wrap, filter, mip))?))
    }

    fn policy(&self) -> Option<Scheduling> {
        let mode = match (self.schedule, self.visible, &self.marked_by) {
            (Some(format::Schedule::Always), ..) => Mode::Always,
            (Some(format::Schedule::Manual), ..) | (None, Some(_), _) => Mode::Manual,
            (Some(format::Schedule::Host), ..) | (None, None, Some(_)) => Mode::HostRenderer,
            (None, None, None) => self.max_distance.map(|_| Mode::Always)?,
        };
        Some(Scheduling {
            mode,
            visible: self.visible.unwrap_or(true),
            max_distance: self.max_distance.map_or(0.0, |distance| distance.0),
            marked_by: self.marked_by.clone().unwrap_or_default(),
        })
    }

    pub fn state(&self, name: &str, subject: ModelSource, scene_light: &LightTable) -> Result<ModelState> {
        let vector = |triple: Option<Triple>| triple.map_or(DVec3::ZERO, |triple| triple.wide().into());
        let mut appearance = Appearance::default();
        let mut light = scene_light.clone();
        light.overlay(self.light.clone().unwrap_or_default());
        appearance.lighting = light.lighting()?;
        appearance.enabled = self.enabled.unwrap_or(true);
        let pose = Pose { position: vector(self.position), angles: vector(self.rotation) };
        appearance.transform =
            Transform { pose, scale: self.scale.map_or(DVec3::ONE, |scale| scale.0.into()) };
        let clip = match (&subject, &self.animation) {
            (ModelSource::Model(model, _), Some(animation)) => animation.clip_of(model)?,
            _ => None,
        };
        Ok(ModelState {
            name: name.into(),
            subject,
            clip,
            appearance,
            policy: self.policy(),
            shows_a_view: self.shown_view().is_some(),
        })
    }
}

impl Animation {
    pub fn clip_of(&self, model: &Model) -> Result<Option<usize>> {
        let count = model.clips().len();
        match self {
            Self::Index(index) if *index < count => Ok(Some(*index)),
            Self::Index(_) => Err(format!("the model has {count} animations, numbered from 0").into()),
            Self::Name(name) => clip_named(model, name).map(Some),
            Self::Switch(true) => Err("`animation` is a name or an index, or false for none".into()),
            Self::Switch(false) => Ok(None),
        }
    }
}

pub(crate) fn clip_named(model: &Model, name: &str) -> Result<usize> {
    let names = || model.clips().iter().map(|clip| clip.name());
    let by_number = || name.parse().ok().filter(|index| *index < model.clips().len());
    names().position(|known| known == name).or_else(by_number).ok_or_else(|| {
        if names().all(str::is_empty) {
            format!("no animation is named `{name}`: the model has {}, numbered from 0", model.clips().len())
                .into()
        } else {
            unknown("animation", name, names())
        }
    })
}
