//! Random scenes from a seed, and shrinking one that shows a mismatch.
//!
//! A scene is always played from its own TOML, so the file that is saved is the very one that failed.

mod assets;
mod canvases;
mod dice;
mod effects;
mod random;
mod shrink;
mod staging;
mod world;

use std::fmt::Write;
use std::path::Path;

use viewproof_core::backend::Backend;
use viewproof_reference::verdict::Profile;
use viewproof_scene::Scene;

pub use self::assets::write_textures;
use crate::check::{Judged, Lockstep};
use crate::{Error, files};

/// One corner of a triangle.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Corner {
    /// In the model's space.
    pub position: [f32; 3],
    /// Of length 1.
    pub normal: [f32; 3],
    /// In the texture.
    pub uv: [f32; 2],
    /// Linear, with straight alpha.
    pub color: [f32; 4],
}

/// One `[[model]]` table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GeneratedModel {
    /// Its geometry.
    pub triangles: Vec<[Corner; 3]>,
    /// Its other keys.
    pub keys: toml::Table,
}

/// A textured, lit and blended scene.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Generated {
    /// The keys at the top of the file.
    pub keys: toml::Table,
    /// The keys of its first `[[view]]`.
    pub view: toml::Table,
    /// Its models.
    pub models: Vec<GeneratedModel>,
    /// The models that are files or instances, which shrinking leaves alone.
    pub props: Vec<toml::Table>,
    /// Its further views.
    pub other_views: Vec<toml::Table>,
}

impl Generated {
    /// The scene of this seed over three frames, with a random choice of every key that affects a picture.
    pub fn random_with_effects(seed: u64) -> Self {
        let mut scene = Self::random(seed);
        let mut dice = dice::Dice(fastrand::Rng::with_seed(!seed));
        scene.keys.insert("frames".into(), 3.into());
        // Headsets and canvases are chosen apart, and both backends must leave the same canvases out.
        scene.keys.insert("allow".into(), vec!["headset-canvas"].into());
        scene.view.insert("name".into(), "main".into());
        // It has many passes, and more scenes find more than more pixels do.
        scene.view.insert("size".into(), vec![dice.0.u32(48..129), dice.0.u32(32..97)].into());
        scene.add_effects(&mut dice);
        scene.add_canvases(&mut dice);
        scene.add_staging(&mut dice);
        if dice.chance(0.1) {
            scene.add_world(&mut dice);
        }
        scene
    }

    /// Adds to a list of tables at the top of the file.
    fn add(&mut self, list: &str, tables: impl IntoIterator<Item = toml::Table>) {
        if let toml::Value::Array(list) = self.keys.entry(list).or_insert(toml::Value::Array(Vec::new())) {
            list.extend(tables.into_iter().map(Into::into));
        }
    }

    /// How many triangles it has.
    pub fn triangle_count(&self) -> usize {
        self.models.iter().map(|model| model.triangles.len()).sum()
    }

    /// The text of a scene file, whose textures are those of [`write_textures`].
    pub fn to_toml(&self) -> String {
        let lines = |table: &toml::Table| {
            table.iter().map(|(key, value)| format!("{key} = {value}\n")).collect::<String>()
        };
        // An event goes with the model that it is about.
        let is_there = |name: &toml::Value| {
            let whole = self.models.iter().filter(|model| !model.triangles.is_empty());
            whole.map(|model| &model.keys).chain(&self.props).any(|keys| keys.get("name") == Some(name))
        };
        let mut keys = self.keys.clone();
        if let Some(toml::Value::Array(events)) = keys.get_mut("event") {
            events.retain(|event| event.get("model").is_none_or(is_there));
        }
        let mut text = format!("format = 1\n{}", lines(&keys));
        text.extend(
            [&self.view]
                .into_iter()
                .chain(&self.other_views)
                .map(|view| format!("\n[[view]]\n{}", lines(view))),
        );
        text.extend(self.props.iter().map(|prop| format!("\n[[model]]\n{}", lines(prop))));
        for model in self.models.iter().filter(|model| !model.triangles.is_empty()) {
            let corners = || model.triangles.iter().flatten();
            let [positions, normals]: [Vec<_>; 2] =
                [corners().map(|c| c.position).collect(), corners().map(|c| c.normal).collect()];
            let (uvs, colors): (Vec<_>, Vec<_>) = corners().map(|corner| (corner.uv, corner.color)).unzip();
            let mut keys = lines(&model.keys);
            if model.keys.get("topology").is_some_and(|topology| topology.as_str() == Some("lines")) {
                let edges =
                    (0..positions.len()).flat_map(|corner| [corner, corner - corner % 3 + (corner + 1) % 3]);
                keys += &format!("indices = {:?}\n", edges.collect::<Vec<_>>());
            }
            write!(text, "\n[[model]]\n{keys}positions = {positions:?}\nnormals = {normals:?}\nuvs = {uvs:?}\ncolors = {colors:?}\n")
                .expect("a string takes any text");
        }
        text
    }

    /// Loads it. `textures` is a folder that [`write_textures`] has filled.
    pub fn to_scene(&self, textures: &Path) -> Result<Scene, Error> {
        Ok(Scene::from_toml(&self.to_toml(), textures)?)
    }

    /// Draws it on `backend`, and judges each picture. Returns the first that fails, or else the last.
    pub fn judge(
        &self,
        textures: &Path,
        backend: &mut dyn Backend,
        profile: &Profile,
    ) -> Result<Judged, Error> {
        let scene = self.to_scene(textures)?;
        let mut lockstep = Lockstep::new(&scene, backend, profile.clone());
        let mut play = || {
            let mut last = None;
            for _ in 0..scene.frames() {
                for judged in lockstep.next_frame()?.1 {
                    if !judged.verdict.passed() {
                        return Ok(Some(judged));
                    }
                    last = Some(judged);
                }
            }
            Ok::<_, Error>(last)
        };
        let judged = play();
        lockstep.finish()?;
        judged?.ok_or_else(|| Error::Input("the generated scene draws no view".into()))
    }

    /// Writes it to `path`, with the files that it names beside it.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        write_textures(path.parent().unwrap_or(path))?;
        files::write(path, self.to_toml().as_bytes())
    }
}
