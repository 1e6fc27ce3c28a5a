//! What the windows are told of a frame. All of it is a copy.

use std::collections::BTreeMap;
use std::sync::Arc;

use viewproof_core::camera::State;
use viewproof_core::engine::{Counters, ViewCounters};
use viewproof_core::output::Picture;
use viewproof_core::{Pick, Pose};

use super::device::ViewerDevice;
use crate::{Error, Run, SceneFrame};

#[derive(Clone, Default)]
pub(super) struct ViewRow {
    /// Its last one.
    pub picture: Option<Arc<Picture>>,
    pub state: String,
    /// Why it did not draw, or what the verdict is.
    pub remark: String,
    pub counters: Option<ViewCounters>,
    /// How many chunks it holds, and how many of those others hold too.
    pub tickets: Option<[usize; 2]>,
}

#[derive(Clone, Default)]
pub(super) struct Sighting {
    pub frame: u32,
    pub milliseconds: f64,
    pub device: String,
    pub losses: usize,
    /// The name of the view that fills the main window.
    pub main: Arc<str>,
    pub views: BTreeMap<Arc<str>, ViewRow>,
    pub counters: Counters,
    /// How many chunks have tickets, if the server is in this process.
    pub loaded_chunks: Option<usize>,
    pub eye: Option<Pose>,
    pub picked: Option<Pick>,
    pub error: Option<String>,
}

impl Sighting {
    pub fn update(&mut self, run: &Run<'_>, frame: SceneFrame, device: &ViewerDevice) -> Result<(), Error> {
        let engine = run.engine();
        let plan = run.engine().last_plan();
        self.frame = frame.number;
        self.milliseconds = 1000.0 * frame.elapsed.as_secs_f64();
        self.device = device.name();
        self.counters = engine.counters();
        for row in self.views.values_mut() {
            row.remark.clear();
        }
        for view in frame.views {
            let judged = device.judge(plan, &view).transpose()?;
            let row = self.views.entry(view.name).or_default();
            row.picture = Some(judged.as_ref().map_or(view.picture, |judged| judged.verdict.map()).into());
            let passed = |tight: f64| format!("passes, {:.1}% tight", 100.0 * tight);
            row.remark = judged
                .map_or(String::new(), |judged| judged.failure().unwrap_or(passed(judged.tight_fraction)));
        }
        for omission in plan.omissions.iter().filter(|omission| omission.model.is_none()) {
            self.views.entry(omission.view.clone()).or_default().remark = omission.reason.to_string();
        }
        let ledger = run.remote_views().and_then(|views| views.ledger());
        self.loaded_chunks = ledger.map(|ledger| ledger.iter().len());
        for (name, row) in &mut self.views {
            let id = engine.view_named(name);
            row.counters = id.and_then(|id| engine.view_counters(id).ok());
            row.state = match id.and_then(|id| engine.camera(id).ok()).map(|camera| camera.state()) {
                None => "a window",
                Some(State::Ready) => "ready",
                Some(State::Paused) => "paused",
                Some(State::Closed) => "closed",
                Some(_) => "failed",
            }
            .into();
            row.tickets =
                ledger.zip(id.and_then(|id| run.remote_views()?.camera(id))).map(|(ledger, camera)| {
                    let held = || {
                        ledger
                            .iter()
                            .filter(|(_, holders)| holders.iter().any(|holder| holder.camera == camera))
                    };
                    [held().count(), held().filter(|(_, holders)| holders.len() > 1).count()]
                });
        }
        let main = engine.view_named(&self.main);
        self.eye = main.and_then(|id| engine.eye(id).ok()?);
        self.picked = main.and_then(|id| engine.picked(id).ok()?.cloned());
        Ok(())
    }
}
