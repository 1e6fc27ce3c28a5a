//! Draws one scene pass, with the plain rasterizer or the tuned one.

use std::fmt;

use fearless_simd::{Level, Simd};
use viewproof_core::backend::BackendError;
use viewproof_core::plan::{BufferId, ScenePass};

use crate::images::{Image, misfit};
use crate::scene::{Canvas, Scene};
use crate::store::Store;
use crate::tuned::bin::Bins;
use crate::{multisample, scalar, tuned};

/// Which code draws. All give the same bytes.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Rasterizer {
    name: &'static str,
    /// `None` for the plain one.
    pub(crate) level: Option<Level>,
}

impl fmt::Debug for Rasterizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Rasterizer {
    /// The plain one, which reads like the rules and uses one thread.
    pub const SCALAR: Self = Self { name: "scalar", level: None };

    /// The tuned one at each SIMD level that this CPU has, best first.
    pub fn tuned() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            ("AVX-512", best.as_avx512().map(Simd::level)),
            ("AVX2", best.as_avx2().map(Simd::level)),
            ("SSE4.2", best.as_sse4_2().map(Simd::level)),
            ("baseline", Some(Level::baseline())),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [("baseline", Some(fearless_simd::dispatch!(best, simd => Simd::level(simd))))];
        levels
            .into_iter()
            .filter(|(_, level)| level.is_some())
            .map(|(name, level)| Self { name, level })
            .collect()
    }

    pub(crate) fn draw(
        self,
        pass: &ScenePass,
        (store, frame_data): (&Store, Option<BufferId>),
        bins: &mut Bins,
        [target, surfaces]: &mut [Option<Image>; 2],
    ) -> Result<(), BackendError> {
        let (rect, size) = (pass.rect, target.as_ref().map_or(pass.rect.size, Image::size));
        let surfaces = match surfaces {
            _ if !rect.fits(size) || rect.size.area() == 0 => return Err(misfit()),
            Some(Image::Surfaces(size, surfaces)) if *size == rect.size => Some(&mut surfaces[..]),
            Some(_) => return Err(misfit()),
            None => None,
        };
        let mut scene = Scene::new(pass, store.frame_data(frame_data)?, store, |id| store.input(id))?;
        let (stride, target) = (size.width() as usize, target.as_mut().map(Image::color_mut).transpose()?);
        let color = target.map(|target| {
            &mut target.pixels_for(rect)[rect.y as usize * stride..][..rect.size.height() as usize * stride]
        });
        let canvas = Canvas { color, stride, left: rect.x as usize, surfaces };
        match self.level {
            Some(level) => {
                multisample::draw(&mut scene, canvas, |scene, canvas| tuned::draw(level, scene, bins, canvas))
            }
            None => {
                scene.interpolate_everything();
                multisample::draw(&mut scene, canvas, scalar::draw);
            }
        }
        Ok(())
    }
}
