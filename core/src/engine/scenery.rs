//! Each view's own world, which no other view sees.

use std::sync::Arc;

use glam::DVec3;

use super::{Engine, EngineError, Mount, RenderDistance, ViewId};
use crate::mounts::Appearance;
use crate::viewports::UpdateMode;
use crate::{Fault, Fluid};

/// A view that is open, as its own world needs to know it.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("ViewInfo", "ViewState", "viewpoint"))]
pub struct Outlook {
    /// The view.
    pub id: ViewId,
    /// Its name.
    pub name: Arc<str>,
    /// Whether it is the player's.
    pub is_main: bool,
    /// Where it looks from in this frame. `None` while it is paused, disabled, hidden, 2D alone or without its target.
    pub eye: Option<DVec3>,
    /// How far it draws terrain.
    pub render_distance: RenderDistance,
}

/// What a host may change once the cameras are aimed: each view's own models, and whether it goes on.
#[doc(alias = "per-view")]
pub struct Scenery<'a>(pub(super) &'a mut Engine);

impl Scenery<'_> {
    /// Every view that has neither failed nor closed.
    pub fn outlooks(&self) -> Vec<Outlook> {
        let open = self.0.views.iter().filter(|(_, view)| view.camera.is_alive());
        let outlooks = open.map(|(id, view)| {
            let settings = &view.settings;
            let idle = view.blind.is_some()
                || settings.hidden
                || !settings.draw_3d
                || settings.update == UpdateMode::Disabled
                || settings.size.area() == 0;
            let eye = view.head.matrices().filter(|_| !idle).map(|matrices| matrices.eye);
            Outlook {
                id,
                name: view.name.clone(),
                is_main: view.is_main(),
                eye,
                render_distance: settings.render_distance,
            }
        });
        outlooks.collect()
    }

    /// Mounts a model that only this view sees, and that goes when the view does. `name` is the view's own.
    pub fn mount(&mut self, view: ViewId, name: &str, mount: Mount) -> Result<(), EngineError> {
        self.0.views.alive(view)?;
        self.0.check_running()?;
        self.0.models.mount((Some(view), name.into()), mount, &mut self.0.recorder).map(drop)
    }

    /// Moves, lights or switches one of the view's own models.
    pub fn set_appearance(
        &mut self,
        view: ViewId,
        name: &str,
        appearance: Appearance,
    ) -> Result<(), EngineError> {
        self.0.models.set_appearance(&(Some(view), Arc::from(name)), appearance)
    }

    /// Removes one of the view's own models.
    pub fn unmount(&mut self, view: ViewId, name: &str) -> Result<(), EngineError> {
        self.0.models.unmount(&(Some(view), name.into()), &mut self.0.recorder)
    }

    /// Says what the view's eye is under, which its fog then eases towards.
    pub fn set_fluid(&mut self, view: ViewId, fluid: Option<Fluid>) {
        if self.0.views.get(view).is_ok() {
            self.0.views[view].fluid = fluid;
        }
    }

    /// Fails the view. It releases everything, and does not draw in this frame.
    pub fn fail(&mut self, view: ViewId, cause: Fault) {
        if self.0.camera(view).is_ok_and(|camera| camera.is_alive()) {
            self.0.fail_view(view, cause);
        }
    }
}
