//! Which of a view's chunks need meshing, and which results still count.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use super::{Area, ChunkPos, Replica};

/// Work for another thread. It owns all that it reads, so closing the view frees nothing under it.
#[derive(Debug)]
#[non_exhaustive]
pub struct MeshJob<C, R> {
    /// The chunk to mesh.
    pub position: ChunkPos,
    /// It and its neighbours, in the order of [`ChunkPos::neighborhood`].
    pub chunks: [C; 9],
    /// A lease on the view's resources and quality, as they were when the job was made.
    pub resources: Arc<R>,
    awaited: Weak<()>,
}

impl<C, R> MeshJob<C, R> {
    /// Whether its result would be dropped, so that a worker can skip it.
    pub fn is_cancelled(&self) -> bool {
        self.awaited.strong_count() == 0
    }
}

#[derive(Debug)]
struct CachedMesh<M> {
    /// Of the neighbourhood, when the last job was made.
    revisions: [u64; 9],
    awaited: Option<Arc<()>>,
    /// The last result, which shows until the next replaces it.
    mesh: Option<M>,
}

/// One view's meshes. A chunk is meshed only with all its neighbours at hand, so borders never crack.
#[derive(Debug)]
pub struct MeshCache<M, R> {
    entries: BTreeMap<ChunkPos, CachedMesh<M>>,
    made_for: Option<(Area, Arc<R>)>,
    changed: bool,
}

impl<M, R> Default for MeshCache<M, R> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), made_for: None, changed: false }
    }
}

impl<M, R> MeshCache<M, R> {
    /// Drops what is out of date, and returns the new jobs. Other resources or another dimension start afresh.
    pub fn plan<C: Clone>(&mut self, replica: &mut Replica<C>, resources: &Arc<R>) -> Vec<MeshJob<C, R>> {
        let arrivals = std::mem::take(&mut replica.arrivals);
        let area = replica.area();
        let old = self.made_for.replace((area.clone(), resources.clone()));
        let old =
            old.filter(|(old, held)| old.dimension() == area.dimension() && Arc::ptr_eq(held, resources));
        let suspects: BTreeSet<ChunkPos> = if old.as_ref().is_some_and(|(old, _)| old == area) {
            arrivals.into_iter().flat_map(ChunkPos::neighborhood).collect()
        } else {
            self.entries.retain(|position, _| old.is_some() && area.shows(*position));
            self.changed = true;
            area.rings().collect()
        };
        let job = |position: ChunkPos| {
            let around = position.neighborhood();
            let revisions: [u64; 9] =
                around.iter().map(|at| replica.revision(*at)).collect::<Option<Vec<_>>>()?.try_into().ok()?;
            if self.entries.get(&position).is_some_and(|entry| entry.revisions == revisions) {
                return None;
            }
            let chunks = around.map(|at| replica.chunk(at).expect("it has a revision").clone());
            let awaited = Arc::new(());
            let mesh = self.entries.remove(&position).and_then(|entry| entry.mesh);
            let job =
                MeshJob { position, chunks, resources: resources.clone(), awaited: Arc::downgrade(&awaited) };
            self.entries.insert(position, CachedMesh { revisions, awaited: Some(awaited), mesh });
            Some(job)
        };
        suspects.into_iter().filter(|position| area.shows(*position)).filter_map(job).collect()
    }

    /// Takes a job's result, unless it is stale or another cache's. Returns whether it was taken.
    pub fn finish<C>(&mut self, job: &MeshJob<C, R>, mesh: M) -> bool {
        let awaits = |entry: &&mut CachedMesh<M>| {
            entry.awaited.as_ref().is_some_and(|awaited| Arc::as_ptr(awaited) == job.awaited.as_ptr())
        };
        let Some(entry) = self.entries.get_mut(&job.position).filter(awaits) else { return false };
        entry.awaited = None;
        entry.mesh = Some(mesh);
        self.changed = true;
        true
    }

    /// How many jobs it is waiting for.
    pub fn pending(&self) -> usize {
        self.entries.values().filter(|entry| entry.awaited.is_some()).count()
    }

    /// Every mesh in a fixed order, if any has come or gone since this was last asked.
    pub fn take_if_changed(&mut self) -> Option<impl Iterator<Item = &M>> {
        std::mem::take(&mut self.changed)
            .then(|| self.entries.values().filter_map(|entry| entry.mesh.as_ref()))
    }
}
