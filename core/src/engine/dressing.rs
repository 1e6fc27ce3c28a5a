//! What a view has besides its settings: canvases, outlines, a shader pack and a headset.

use std::sync::Arc;

use super::{Engine, EngineError, ViewId};
use crate::Outline;
use crate::canvas::Canvas;
use crate::shaders::ShaderPack;
use crate::xr::XrInterface;

impl Engine {
    /// Replaces the view's canvases. Those of the main view are the HUD.
    pub fn set_canvases(
        &mut self,
        id: ViewId,
        canvases: impl IntoIterator<Item: Into<Arc<Canvas>>>,
    ) -> Result<(), EngineError> {
        self.view(id)?.camera.check_alive()?;
        let mut canvases: Vec<Arc<Canvas>> = canvases.into_iter().map(Into::into).collect();
        canvases.iter().try_for_each(|canvas| canvas.validate())?;
        Canvas::check_totals(
            canvases.iter().map(|canvas| canvas.lights.len()).sum(),
            canvases.iter().flat_map(|canvas| canvas.edges()).count(),
        )?;
        canvases.sort_by_key(|canvas| canvas.layer);
        self.views[id].canvases = canvases;
        Ok(())
    }

    /// Replaces the view's outlines.
    pub fn set_outlines(&mut self, id: ViewId, outlines: Vec<Outline>) -> Result<(), EngineError> {
        self.view(id)?.camera.check_alive()?;
        outlines.iter().try_for_each(Outline::validate)?;
        self.views[id].outlines = outlines;
        Ok(())
    }

    /// Gives the view a shader pack. A different one drops its history, and an equal one changes nothing.
    pub fn set_shader_pack(&mut self, id: ViewId, pack: ShaderPack) -> Result<(), EngineError> {
        self.view(id)?.camera.check_alive()?;
        pack.validate()?;
        let (view, recorder) = (&mut self.views[id], self.mounts.services_mut());
        if pack.shader.is_none() {
            view.program.take().into_iter().for_each(|program| recorder.release(program));
        }
        if std::mem::replace(&mut view.pack, pack) != view.pack {
            view.rebuilds += 1;
            view.forget_history(recorder);
        }
        Ok(())
    }

    /// Draws the view for a headset, which then decides its size. With `None` it keeps its last size and has one eye.
    pub fn set_xr(&mut self, id: ViewId, interface: Option<Box<dyn XrInterface>>) -> Result<(), EngineError> {
        self.view(id)?.camera.check_alive()?;
        self.replace_xr(id, interface);
        Ok(())
    }

    pub(super) fn replace_xr(&mut self, id: ViewId, interface: Option<Box<dyn XrInterface>>) {
        let old = std::mem::replace(&mut self.views[id].xr, interface);
        // One that a view shares, or that is gone already, is the host's to remove.
        old.into_iter()
            .flat_map(|old| old.owned_targets())
            .for_each(|target| drop(self.remove_target(target)));
    }
}
