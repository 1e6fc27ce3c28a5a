//! A playing scene's world: its link to a server, its edits, and each view's style.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use viewproof_core::engine::Scenery;
use viewproof_core::stream::{Entities, EntityCopy, Policy};
use viewproof_core::{Fault, Pose};
use viewproof_world::tcp::TcpLink;
use viewproof_world::{
    Dimension, Dimensions, Edit, InProcess, Link, RemoteViews, SharedStyle, ViewStyle, Workers, WorldServer,
};

use crate::MAX_VIEWS;
use crate::cue::ViewState;

/// What a scene's own server lets its views hold, in all.
const MAX_CHUNKS: usize = 1 << 17;

#[derive(Clone, Debug)]
pub(crate) struct SceneWorld {
    pub dimensions: Dimensions,
    pub shared_style: SharedStyle,
    /// The address of a server to use in place of `dimensions`.
    pub server: Option<String>,
    pub timeout: Duration,
}

impl SceneWorld {
    fn connect(&self) -> Result<RemoteViews, Fault> {
        let workers = Rc::new(Workers::start()?);
        let own =
            || WorldServer::new(self.dimensions.clone(), Policy::new(MAX_VIEWS, MAX_CHUNKS), workers.clone());
        let link: Box<dyn Link> = match &self.server {
            Some(address) => Box::new(TcpLink::connect(address, self.timeout)?),
            None => Box::new(InProcess::new(own())?),
        };
        Ok(RemoteViews::new(link, workers).with_timeout(self.timeout))
    }
}

pub(crate) struct Streaming<'a> {
    /// Made at the first frame, so that checking a scene starts nothing.
    pub views: Option<RemoteViews>,
    /// Where views are that name no dimension.
    pub dimension: Arc<str>,
    pub states: BTreeMap<&'a str, &'a ViewState>,
    pub waited: Duration,
    unsent: Vec<Edit>,
    /// The host's own, which cameras follow whatever their subscriptions hold.
    entities: Entities,
    motion: EntityCopy,
}

impl Streaming<'_> {
    pub fn new() -> Self {
        Self {
            views: None,
            dimension: Dimension::DEFAULT_NAME.into(),
            states: Default::default(),
            waited: Default::default(),
            unsent: Default::default(),
            entities: Default::default(),
            motion: Default::default(),
        }
    }

    pub fn edit(&mut self, edits: &[Edit]) {
        for edit in edits {
            match edit {
                Edit::Entity(name, Some(entity)) => {
                    drop(self.entities.insert(name.clone(), (**entity).clone()))
                }
                Edit::Entity(name, None) => drop(self.entities.remove(name)),
                _ => {}
            }
        }
        self.unsent.extend_from_slice(edits);
    }

    pub fn advance(&mut self, seconds: f64) {
        self.motion.advance(&self.entities, seconds);
    }

    /// Where an entity is, and where its head looks.
    pub fn target(&self, name: &str) -> Option<Pose> {
        self.motion.pose(name).map(|(body, head)| Pose { angles: body.angles + head, ..body })
    }

    pub fn update(&mut self, world: &SceneWorld, scenery: &mut Scenery<'_>, seconds: f64) {
        let started = Instant::now();
        let views = match self.views.take().map_or_else(|| world.connect(), Ok) {
            Ok(views) => self.views.insert(views),
            Err(cause) => {
                for view in &scenery.outlooks() {
                    scenery.fail(view.id, cause.clone());
                }
                return;
            }
        };
        views.edit(std::mem::take(&mut self.unsent));
        views.update(scenery, seconds, &world.shared_style, |name| {
            let state = self.states.get(name);
            let mut style: ViewStyle = state.map(|state| state.style.clone()).unwrap_or_default();
            if !state.is_some_and(|state| state.names_dimension) {
                style.dimension = self.dimension.clone();
            }
            style
        });
        self.waited += started.elapsed();
    }
}
