//! Gives each view of an engine a world of its own, which it has only through its subscription.

mod entities;
mod from_scratch;
mod view;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use viewproof_core::engine::{Scenery, ViewId};
use viewproof_core::model::{Lighting, Model};
use viewproof_core::private::memory::{self, Activity};
use viewproof_core::stream::{
    CameraId, ChunkKey, ChunkPos, Client, Holder, Ledger, Role, Shared, ToClient, Update,
};
use viewproof_core::{Fault, Pose};

use self::view::{Atlases, Meshed, RemoteView};
use crate::mesher::mesh_chunk;
use crate::{Column, Dimension, Edit, Executor, Link, Pack, Quality, Reply, Request};

/// How long one turn of waiting may block, so that the link and the workers are both heard.
const TURN: Duration = Duration::from_millis(20);
/// More than the workers allocate in one turn. What a chunk takes is not known until it has been made.
const BYTES_FOR_A_TURN: u64 = 128 << 20;

/// A chunk's position, with it and its neighbours as they were when it was meshed.
type MeshedChunk = (ChunkPos, [Arc<Column>; 9]);

/// Which world a view sees, and how it draws it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ViewStyle {
    /// The name of its dimension.
    pub dimension: Arc<str>,
    /// Stacked over the base pack. Later ones win.
    pub packs: Vec<Arc<Pack>>,
    /// Leaves, shading and mip levels.
    pub quality: Quality,
}

impl Default for ViewStyle {
    fn default() -> Self {
        Self { dimension: Dimension::DEFAULT_NAME.into(), packs: Vec::new(), quality: Quality::default() }
    }
}

/// What all views share.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SharedStyle {
    /// The light on blocks and entities.
    pub lighting: Lighting,
    /// The model for each kind of entity and of equipment. Any other kind is a box.
    pub models: BTreeMap<String, Model>,
}

/// One connection's cameras. Call [`RemoteViews::update`] from [`Host::scenery`](viewproof_core::engine::Host::scenery).
pub struct RemoteViews {
    client: Client<Arc<Column>>,
    views: BTreeMap<ViewId, RemoteView>,
    atlases: Atlases,
    meshed: (Sender<Meshed>, Receiver<Meshed>),
    unconfirmed_edits: usize,
    timeout: Option<Duration>,
    link: Option<Box<dyn Link>>,
    /// Last, so that jobs are cancelled before their threads are waited for.
    executor: Rc<dyn Executor>,
}

impl RemoteViews {
    /// Views that draw whatever has arrived. Chunks are meshed by `executor`.
    pub fn new(link: Box<dyn Link>, executor: Rc<dyn Executor>) -> Self {
        let client = Client::new();
        let views = BTreeMap::new();
        let atlases = Shared::default();
        Self {
            client,
            views,
            atlases,
            meshed: channel(),
            unconfirmed_edits: 0,
            timeout: None,
            link: Some(link),
            executor,
        }
    }

    /// Each update waits until every view is whole. A view fails if it gets no nearer to that for `timeout`.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Changes the world. No view is ready again until it shows the change.
    pub fn edit(&mut self, edits: Vec<Edit>) {
        if !edits.is_empty() && self.link.is_some() {
            self.unconfirmed_edits += 1;
            self.use_link(|link| link.send(Request::Edit(edits)));
        }
    }

    /// Moves each view's subscription to its eye, and mounts what it holds. `style_of` takes a view's name.
    pub fn update(
        &mut self,
        scenery: &mut Scenery<'_>,
        seconds: f64,
        shared_style: &SharedStyle,
        style_of: impl Fn(&str) -> ViewStyle,
    ) {
        let outlooks = scenery.outlooks();
        let ended = self.views.extract_if(.., |id, _| outlooks.iter().all(|outlook| outlook.id != *id));
        for (_, view) in ended {
            self.client.close(view.camera);
        }
        for outlook in &outlooks {
            let role = if outlook.is_main { Role::Player } else { Role::Camera };
            let view =
                self.views.entry(outlook.id).or_insert_with(|| RemoteView::new(self.client.open(role)));
            if let Err(cause) =
                view.aim(outlook, style_of(&outlook.name), &mut self.client, &mut self.atlases)
            {
                self.fail(scenery, outlook.id, Fault::new(cause));
            }
        }
        self.exchange(Duration::ZERO);
        if let Some(timeout) = self.timeout {
            self.wait(scenery, timeout);
        }
        for id in self.views.keys().copied().collect::<Vec<_>>() {
            let shown = self
                .views
                .get_mut(&id)
                .map(|view| view.show(id, scenery, &self.client, shared_style, seconds));
            if let Some(cause) = shown.and_then(Result::err) {
                self.fail(scenery, id, cause);
            }
        }
    }

    /// What a view is waiting for, as a phrase. `None` if it is ready, or has no subscription.
    pub fn missing(&self, view: ViewId) -> Option<String> {
        let view = self.views.get(&view).filter(|view| view.is_watching(&self.client))?;
        match (self.client.missing(view.camera), view.meshes.pending()) {
            (Some(missing), _) => Some(missing.to_string()),
            _ if self.unconfirmed_edits > 0 => Some("the server's word that it has made the edits".into()),
            (None, 0) => None,
            (None, count) => Some(format!("the meshes of {count} chunks")),
        }
    }

    /// Who holds each chunk, if the server is in this process.
    pub fn ledger(&self) -> Option<&Ledger<ChunkKey, Holder>> {
        self.link.as_ref()?.ledger()
    }

    /// The camera that holds a view's tickets.
    pub fn camera(&self, view: ViewId) -> Option<CameraId> {
        self.views.get(&view).map(|view| view.camera)
    }

    /// How many atlases the views and their jobs hold.
    #[doc(hidden)]
    pub fn loaded_atlases(&self) -> usize {
        self.atlases.loaded()
    }

    /// The chunks that a view draws, whole or not.
    #[doc(hidden)]
    pub fn chunks_shown(&self, view: ViewId) -> &[MeshedChunk] {
        self.views.get(&view).map_or(&[], RemoteView::chunks)
    }

    /// The entities that a view draws, where they have glided to.
    #[doc(hidden)]
    pub fn entities_shown(&self, view: ViewId) -> impl Iterator<Item = (&str, Pose)> {
        self.views.get(&view).into_iter().flat_map(RemoteView::entities)
    }

    fn fail(&mut self, scenery: &mut Scenery<'_>, id: ViewId, cause: Fault) {
        if let Some(view) = self.views.remove(&id) {
            self.client.close(view.camera);
        }
        scenery.fail(id, cause);
    }

    fn use_link<T: Default>(&mut self, call: impl FnOnce(&mut dyn Link) -> Result<T, Fault>) -> T {
        let Some(link) = self.link.as_deref_mut() else { return T::default() };
        call(link).unwrap_or_else(|cause| {
            self.client.disconnect(cause);
            self.link = None;
            self.unconfirmed_edits = 0;
            T::default()
        })
    }

    /// One turn of talking and meshing. Returns how many chunks and meshes came.
    fn exchange(&mut self, longest: Duration) -> usize {
        while let Some(message) = self.client.poll_message() {
            self.use_link(|link| link.send(Request::Camera(message)));
        }
        let awaits_server = self.awaits_server();
        let mut arrivals = 0;
        let [for_link, for_workers] =
            if awaits_server { [longest, Duration::ZERO] } else { [Duration::ZERO, longest] };
        for reply in self.use_link(|link| link.receive(for_link)) {
            arrivals +=
                usize::from(matches!(reply, Reply::Camera(ToClient { update: Update::Snapshot { .. }, .. })));
            match reply {
                Reply::Camera(message) => self.client.handle(message),
                Reply::Ticked => self.client.tick(),
                Reply::Edited => {
                    self.unconfirmed_edits = self.unconfirmed_edits.saturating_sub(1);
                    self.client.sync();
                }
                Reply::Dropped(reason) => self.use_link(|_| Err(Fault::new(reason))),
            }
        }
        self.start_meshing();
        for Meshed { view, job, surfaces } in
            self.meshed.1.recv_timeout(for_workers).into_iter().chain(self.meshed.1.try_iter())
        {
            let mesh = ((job.position, job.chunks.clone()), surfaces);
            arrivals +=
                usize::from(self.views.get_mut(&view).is_some_and(|view| view.meshes.finish(&job, mesh)));
        }
        arrivals
    }

    fn start_meshing(&mut self) {
        for (&id, view) in &mut self.views {
            for job in view.plan(&mut self.client) {
                let results = self.meshed.0.clone();
                self.executor.spawn(Box::new(move || {
                    if !job.is_cancelled() {
                        let surfaces = mesh_chunk(job.position, &job.chunks, &job.resources);
                        drop(results.send(Meshed { view: id, job, surfaces }));
                    }
                }));
            }
        }
    }

    fn awaits_server(&self) -> bool {
        let lacks = |view: &RemoteView| view.is_watching(&self.client) && !self.client.is_ready(view.camera);
        self.unconfirmed_edits > 0 || self.views.values().any(lacks)
    }

    fn wait(&mut self, scenery: &mut Scenery<'_>, timeout: Duration) {
        // A world that others never stop changing would otherwise count as progress for ever.
        let mut credit: usize = self.views.values().map(|view| 16 * view.chunk_count()).sum();
        let mut last_progress = Instant::now();
        let awaits_meshes = |this: &Self| {
            this.views.values().any(|view| view.is_watching(&this.client) && view.meshes.pending() > 0)
        };
        while self.awaits_server() || awaits_meshes(self) {
            let arrivals = self.exchange(TURN).min(credit);
            credit -= arrivals;
            if let Err(shortage) = memory::ensure(Activity::Streaming, BYTES_FOR_A_TURN) {
                return self.give_up(scenery, |missing| format!("it still lacks {missing}, and {shortage}"));
            }
            if arrivals > 0 {
                last_progress = Instant::now();
            } else if last_progress.elapsed() > timeout {
                let cause =
                    |missing| format!("it never became ready: after {timeout:?} it still lacks {missing}");
                return self.give_up(scenery, cause);
            }
        }
    }

    /// Fails each view that is not whole. `cause` is given what it lacks.
    fn give_up(&mut self, scenery: &mut Scenery<'_>, cause: impl Fn(String) -> String) {
        let stuck: Vec<_> = self.views.keys().filter_map(|&id| Some((id, self.missing(id)?))).collect();
        for (id, missing) in stuck {
            self.fail(scenery, id, Fault::new(cause(missing)));
        }
    }
}
