//! The verdict for a scene that is built in code.

use viewproof_core::backend::Backend;
use viewproof_core::glam::{DMat4, DVec3, DVec4, Mat4};
use viewproof_core::output::{Origin, Picture, Pixels};
use viewproof_core::{Pose, Size, Still, StillPlan, ViewMatrices};
use viewproof_gpu::wgpu;
use viewproof_reference::Reference;
use viewproof_reference::verdict::{DepthStorage, Evidence, Profile, Shader, Verdict};

use crate::Error;
use crate::device::profile_for;

/// What z / w is at the near plane and at the far plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DepthRange {
    /// The usual one in wgpu, Vulkan, Direct3D and Metal.
    ZeroToOne,
    /// Reversed depth, which is Viewproof's own.
    OneToZero,
    /// OpenGL's.
    MinusOneToOne,
}

/// Which way +Y in clip space points in the finished picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum YAxis {
    /// As in wgpu, Direct3D, Metal and OpenGL.
    Up,
    /// As in Vulkan.
    Down,
}

/// What a renderer's projection matrix produces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClipSpace {
    /// Its depth range.
    pub depth: DepthRange,
    /// Its Y direction.
    pub y: YAxis,
}

impl ClipSpace {
    /// Viewproof's matrices for the renderer's own, each given as 16 numbers, column by column.
    pub fn matrices(self, view: [f32; 16], projection: [f32; 16]) -> ViewMatrices {
        let [view, projection] = [view, projection].map(|columns| Mat4::from_cols_array(&columns).as_dmat4());
        let (z, w) = match self.depth {
            DepthRange::OneToZero => (1.0, 0.0),
            DepthRange::ZeroToOne => (-1.0, 1.0),
            DepthRange::MinusOneToOne => (-0.5, 0.5),
        };
        let y = if self.y == YAxis::Up { DVec4::Y } else { -DVec4::Y };
        let projection =
            DMat4::from_cols(DVec4::X, y, DVec4::Z * z, DVec4::new(0.0, 0.0, w, 1.0)) * projection;
        // Blended triangles are sorted along the view's Z axis, so a left-handed view is turned round.
        let left_handed =
            projection.z_axis.z * projection.w_axis.w < projection.w_axis.z * projection.z_axis.w;
        let turn = DMat4::from_scale(DVec3::new(1.0, 1.0, if left_handed { -1.0 } else { 1.0 }));
        let mut matrices = ViewMatrices::new(Pose::default(), projection * turn);
        matrices.view = turn * view;
        matrices
    }
}

/// Judges any renderer's frame of one [`Still`].
#[must_use]
pub struct Judge<'a> {
    reference: Reference,
    still: StillPlan,
    size: Size,
    profile: Profile,
    shader: Option<&'a Shader<'a>>,
    left_out: Option<Vec<bool>>,
}

impl<'a> Judge<'a> {
    /// Holds the renderer to [`Profile::any_renderer`].
    pub fn new(still: &Still) -> Result<Self, Error> {
        let mut reference = Reference::new();
        let plan = still.plan()?;
        reference.submit(&plan.plan)?;
        Ok(Self {
            reference,
            still: plan,
            size: still.size(),
            profile: Profile::any_renderer(),
            shader: None,
            left_out: None,
        })
    }

    /// Holds it to another profile.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile, ..self }
    }

    /// Holds it to what this adapter's device may do with shaders that are not Viewproof's.
    pub fn on_adapter(self, adapter: &wgpu::AdapterInfo) -> Self {
        self.profile(profile_for(adapter).with_foreign_shaders())
    }

    /// Expects the renderer's own shading, in place of Viewproof's.
    pub fn shaded_by(self, shader: &'a Shader<'a>) -> Self {
        Self { shader: Some(shader), ..self }
    }

    /// Leaves out each pixel for which this is true, given its column and its row from the top.
    ///
    /// It is for what the judge cannot model, such as a user interface. The verdict counts them as not judged.
    pub fn leaving_out(self, mut is_left_out: impl FnMut(u32, u32) -> bool) -> Self {
        let places = (0..self.size.height()).flat_map(|y| (0..self.size.width()).map(move |x| (x, y)));
        Self { left_out: Some(places.map(|(x, y)| is_left_out(x, y)).collect()), ..self }
    }

    /// What the reference draws, with Viewproof's shading.
    pub fn reference_picture(&mut self) -> Result<Picture, Error> {
        let picture = self.reference.read_image(self.still.color)?.into_picture();
        picture.ok_or_else(|| Error::Machine("the reference drew no picture".into()))
    }

    /// Judges sRGB colours. [`Pixels`] states their stride, channel order and origin.
    pub fn image(&mut self, pixels: Pixels<'_>) -> Result<Verdict, Error> {
        self.judge(&self.profile.clone(), Evidence::default().color(&pixels.to_picture()))
    }

    /// Judges a depth buffer alone: packed values from 0 to 1, cleared to the far plane's.
    pub fn depth(&mut self, depths: &[f32], range: DepthRange, origin: Origin) -> Result<Verdict, Error> {
        let mut depths = self.top_first(depths, origin);
        let mut profile = self.profile.clone();
        if range != DepthRange::OneToZero {
            for depth in &mut depths {
                *depth = 1.0 - *depth;
            }
            if !matches!(profile.depth(), DepthStorage::Forward(_)) {
                profile = profile.with_depth(DepthStorage::Forward(24));
            }
        }
        self.judge(&profile, Evidence::default().depth(&depths))
    }

    /// Judges an id buffer alone: packed, with each model's place in the still from 1, and 0 for none.
    pub fn ids(&mut self, ids: &[u32], origin: Origin) -> Result<Verdict, Error> {
        self.judge(&self.profile.clone(), Evidence::default().ids(&self.top_first(ids, origin)))
    }

    fn top_first<T: Copy>(&self, plane: &[T], origin: Origin) -> Vec<T> {
        match origin {
            Origin::TopLeft => plane.to_vec(),
            Origin::BottomLeft => plane.chunks(self.size.width() as usize).rev().flatten().copied().collect(),
        }
    }

    fn judge(&mut self, profile: &Profile, evidence: Evidence<'_>) -> Result<Verdict, Error> {
        let plan = &self.still.plan;
        let pass = plan.passes.first().ok_or_else(|| Error::Input("the still has no pass".into()))?;
        let evidence = self.shader.into_iter().fold(evidence, |evidence, shader| evidence.shaded_by(shader));
        let evidence = self.left_out.iter().fold(evidence, |evidence, mask| evidence.leaving_out(mask));
        Ok(self.reference.judge(plan, pass, profile, &evidence)?)
    }
}
