//! What a renderer drew, as it is handed in for judging.

use viewproof_core::Size;
use viewproof_core::backend::{ImageData, Surface};
use viewproof_core::output::Picture;
use viewproof_core::plan::ImageId;

use super::Shader;

/// Any of a frame's planes, each with the top row first. Only those that are given are judged.
#[derive(Clone, Default)]
#[must_use]
pub struct Evidence<'a> {
    pub(super) color: Option<&'a Picture>,
    pub(super) surfaces: Option<&'a [Surface]>,
    pub(super) instances: Option<&'a [u32]>,
    pub(super) depths: Option<&'a [f32]>,
    pub(super) floats: Option<&'a [[f32; 4]]>,
    pub(super) left_out: Option<&'a [bool]>,
    pub(super) with_alpha: bool,
    pub(super) keeps_plane_ranges: bool,
    pub(super) inputs: Vec<(ImageId, &'a ImageData, Option<&'a ImageData>)>,
    pub(super) shader: Option<&'a Shader<'a>>,
}

/// What a pass writes, and so what can be judged of it.
pub(super) struct DrawnPlanes {
    pub color: bool,
    pub surfaces: bool,
    pub floats: bool,
}

pub(super) struct Observed {
    pub instance: Option<u32>,
    pub triangle: Option<u32>,
    pub depth: Option<f32>,
}

impl<'a> Evidence<'a> {
    /// The picture. Its alpha is not judged.
    pub fn color(self, picture: &'a Picture) -> Self {
        Self { color: Some(picture), ..self }
    }

    /// An image as a backend gives it back. A colour image's alpha is judged too.
    pub fn image(self, image: &'a ImageData) -> Self {
        match image {
            ImageData::Color(picture) => Self { with_alpha: true, ..self.color(picture) },
            ImageData::Surfaces(_, surfaces) => self.surfaces(surfaces),
            ImageData::Floats(_, floats) => Self { floats: Some(floats), ..self },
            _ => self,
        }
    }

    /// Has the verdict keep the ranges of the id and depth planes, for [`Verdict::allowed_planes`](super::Verdict::allowed_planes).
    #[doc(hidden)]
    pub fn keeping_plane_ranges(self) -> Self {
        Self { keeps_plane_ranges: true, ..self }
    }

    /// The model, triangle and depth at each pixel.
    pub fn surfaces(self, surfaces: &'a [Surface]) -> Self {
        Self { surfaces: Some(surfaces), ..self }
    }

    /// The model at each pixel, counted from 1, with 0 for none.
    pub fn ids(self, instances: &'a [u32]) -> Self {
        Self { instances: Some(instances), ..self }
    }

    /// The reversed depth at each pixel, with 0 where nothing drew.
    pub fn depth(self, depths: &'a [f32]) -> Self {
        Self { depths: Some(depths), ..self }
    }

    /// What one of the pass's input images held on the device. Judging against that, and not against the
    /// reference's own, keeps the ranges from growing with each mirror and each frame.
    pub fn input(mut self, image: ImageId, held: &'a ImageData) -> Self {
        self.inputs.push((image, held, None));
        self
    }

    /// The least and the greatest that an input image may have held, for a device whose inputs cannot be read.
    #[doc(hidden)]
    pub fn input_between(mut self, image: ImageId, [low, high]: &'a [ImageData; 2]) -> Self {
        self.inputs.push((image, low, Some(high)));
        self
    }

    /// Leaves out each pixel that is true here, such as those under a user interface. They are counted as not judged.
    pub fn leaving_out(self, mask: &'a [bool]) -> Self {
        Self { left_out: Some(mask), ..self }
    }

    /// The renderer's own shading, in place of Viewproof's.
    pub fn shaded_by(self, shader: &'a Shader<'a>) -> Self {
        Self { shader: Some(shader), ..self }
    }

    #[inline(always)]
    pub(super) fn has_planes(&self) -> bool {
        self.surfaces.is_some() || self.instances.is_some() || self.depths.is_some()
    }

    #[inline(always)]
    pub(super) fn observed(&self, index: usize) -> Observed {
        let surface = self.surfaces.map(|surfaces| surfaces[index]);
        Observed {
            instance: self.instances.map(|all| all[index]).or(surface.map(|surface| surface.instance)),
            triangle: surface.map(|surface| surface.triangle),
            depth: self.depths.map(|all| all[index]).or(surface.map(|surface| surface.depth)),
        }
    }

    /// Says why the evidence does not fit a pass of this size that draws these planes, if it does not.
    pub(super) fn check(&self, size: Size, drawn: DrawnPlanes) -> Result<(), String> {
        let pairs = [
            (self.color.is_some(), drawn.color),
            (self.has_planes(), drawn.surfaces),
            (self.floats.is_some(), drawn.floats),
        ];
        if pairs.iter().any(|(is_given, is_drawn)| *is_given && !is_drawn) {
            return Err("the evidence has a plane that the pass does not draw".into());
        }
        let lengths = [
            self.surfaces.map(<[_]>::len),
            self.instances.map(<[_]>::len),
            self.depths.map(<[_]>::len),
            self.floats.map(<[_]>::len),
            self.left_out.map(<[_]>::len),
        ];
        match (
            self.color.map(Picture::size),
            lengths.into_iter().flatten().find(|length| *length != size.area()),
        ) {
            (None, _) if !self.has_planes() && self.floats.is_none() => {
                Err("there is nothing to judge".into())
            }
            (Some(found), _) if found != size => Err(format!("the image is {found}, but the view is {size}")),
            (_, Some(length)) => Err(format!("a plane has {length} values, but the view is {size}")),
            _ if self.left_out.is_some_and(|mask| !mask.contains(&false)) => {
                Err("every pixel is left out, so there is nothing to judge".into())
            }
            _ => Ok(()),
        }
    }
}
