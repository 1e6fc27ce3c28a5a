use std::sync::Arc;

use viewproof_core::stream::*;

use super::{Chunk, Net, area, at};

/// A mesh is the sum of its neighbourhood's revisions.
type Pack = &'static str;
type Cache = MeshCache<u64, Pack>;

fn plan(net: &mut Net, cache: &mut Cache, resources: &Arc<Pack>) -> Vec<MeshJob<Chunk, Pack>> {
    cache.plan(net.client.replica_mut(net.camera).unwrap(), resources)
}

fn finish(cache: &mut Cache, jobs: &[MeshJob<Chunk, Pack>]) -> usize {
    jobs.iter().filter(|job| cache.finish(job, job.chunks.iter().map(|chunk| chunk.1).sum())).count()
}

#[test]
fn a_chunk_is_meshed_once_its_neighbours_are_there_and_again_when_one_changes() {
    let mut net = Net::watching(area("a", 0, 2));
    let mut cache = Cache::default();
    let pack = Arc::new("base");
    net.run(2);
    assert!(plan(&mut net, &mut cache, &pack).is_empty(), "eight chunks are not a neighbourhood");
    net.run(20);
    let first = plan(&mut net, &mut cache, &pack);
    assert!(first.len() == 25 && first.iter().all(|job| job.chunks.each_ref().map(|chunk| chunk.0.position) == job.position.neighborhood()));
    assert!(plan(&mut net, &mut cache, &pack).is_empty());

    net.change(at(2, 0));
    net.run(1);
    let second = plan(&mut net, &mut cache, &pack);
    assert_eq!(first.iter().filter(|job| job.is_cancelled()).count(), 6);
    assert_eq!((finish(&mut cache, &second), finish(&mut cache, &first), cache.pending()), (6, 19, 0));
    assert_eq!(cache.take_if_changed().map(Iterator::sum), Some(6u64), "a stale result replaced a newer one");
    assert!(cache.take_if_changed().is_none());

    net.watch(Some(area("a", 1, 2)));
    net.run(20);
    assert_eq!(
        (plan(&mut net, &mut cache, &pack).len(), cache.take_if_changed().map(Iterator::count)),
        (5, Some(20))
    );
}

#[test]
fn a_job_keeps_the_resources_that_it_was_made_with() {
    let mut net = Net::watching(area("a", 0, 2));
    let mut cache = Cache::default();
    let mut packs = Shared::default();
    net.run(20);
    let old = plan(&mut net, &mut cache, &packs.lease(1, || "old"));
    let new = plan(&mut net, &mut cache, &packs.lease(2, || "new"));
    assert_eq!((*old[0].resources, new.len(), finish(&mut cache, &old)), ("old", 25, 0));
    drop((cache, old));
    assert!(new.iter().all(MeshJob::is_cancelled));
    assert_eq!((*new[0].resources, packs.loaded()), ("new", 1));
    drop(new);
    assert_eq!(packs.loaded(), 0);
}
