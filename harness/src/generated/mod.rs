//! Random scenes from a seed, and shrinking one that shows a mismatch.
//!
//! A scene is always played from its own TOML, so the file that is saved is the very one that failed.

mod dice;
mod effects;
mod random;
mod shrink;

use std::fmt::Write;
use std::path::Path;

use viewproof_core::backend::Backend;
use viewproof_reference::verdict::Profile;
use viewproof_scene::Scene;

pub use self::random::write_textures;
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

/// A textured, lit and blended scene of one view.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Generated {
    /// The keys at the top of the file.
    pub keys: toml::Table,
    /// The keys of its `[[view]]`.
    pub view: toml::Table,
    /// Its models.
    pub models: Vec<GeneratedModel>,
}

impl Generated {
    /// How many triangles it has.
    pub fn triangle_count(&self) -> usize {
        self.models.iter().map(|model| model.triangles.len()).sum()
    }

    /// As a scene file, whose textures are those of [`write_textures`].
    pub fn to_toml(&self) -> String {
        let lines = |table: &toml::Table| {
            table.iter().map(|(key, value)| format!("{key} = {value}\n")).collect::<String>()
        };
        // An event goes with the model that it is about.
        let is_there = |name: &toml::Value| {
            self.models
                .iter()
                .any(|model| model.keys.get("name") == Some(name) && !model.triangles.is_empty())
        };
        let mut keys = self.keys.clone();
        if let Some(toml::Value::Array(events)) = keys.get_mut("event") {
            events.retain(|event| event.get("model").is_none_or(is_there));
        }
        let mut text = format!("format = 1\n{}\n[[view]]\n{}", lines(&keys), lines(&self.view));
        for model in self.models.iter().filter(|model| !model.triangles.is_empty()) {
            let corners = || model.triangles.iter().flatten();
            let [positions, normals]: [Vec<_>; 2] =
                [corners().map(|c| c.position).collect(), corners().map(|c| c.normal).collect()];
            let (uvs, colors): (Vec<_>, Vec<_>) = corners().map(|corner| (corner.uv, corner.color)).unzip();
            let keys = lines(&model.keys);
            write!(text, "\n[[model]]\n{keys}positions = {positions:?}\nnormals = {normals:?}\nuvs = {uvs:?}\ncolors = {colors:?}\n")
                .expect("a string takes any text");
        }
        text
    }

    /// Loads it. `textures` is a folder that [`write_textures`] has filled.
    pub fn to_scene(&self, textures: &Path) -> Result<Scene, Error> {
        Ok(Scene::from_toml(&self.to_toml(), textures)?)
    }

    /// Draws it on `backend`, and judges each frame. Returns the first that fails, or else the last.
    pub fn judge(
        &self,
        textures: &Path,
        backend: &mut dyn Backend,
        profile: &Profile,
    ) -> Result<Judged, Error> {
        let scene = self.to_scene(textures)?;
        let mut lockstep = Lockstep::new(&scene, backend, profile.clone());
        let mut judged = Ok(None);
        for _ in 0..scene.frames() {
            if judged
                .as_ref()
                .is_ok_and(|last: &Option<Judged>| last.as_ref().is_none_or(|last| last.verdict.passed()))
            {
                judged = lockstep.next_frame().map(|(_, judged)| judged.into_iter().next());
            }
        }
        lockstep.finish()?;
        judged?.ok_or_else(|| Error::Input("the generated scene draws no view".into()))
    }

    /// Writes it to `path`, with its textures beside it.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        write_textures(path.parent().unwrap_or(path))?;
        files::write(path, self.to_toml().as_bytes())
    }
}
