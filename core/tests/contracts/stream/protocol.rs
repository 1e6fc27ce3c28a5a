use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use viewproof_core::Fault;
use viewproof_core::stream::*;

use super::{Net, area, at};

fn entity(dimension: &str, x: f64) -> Entity {
    let mut entity = Entity::default();
    entity.dimension = dimension.into();
    entity.position = [x, 0.0, 0.0];
    entity
}

#[test]
fn a_tick_grants_eight_tickets_and_sends_four_snapshots_nearest_first() {
    let mut net = Net::watching(area("a", 0, 2));
    let mut sent = Vec::new();
    for tick in 1..=15 {
        sent.extend(net.run(1));
        assert_eq!((net.server.ledger().iter().len(), sent.len()), (49.min(8 * tick), 49.min(4 * tick)));
        assert_eq!(net.is_ready(), tick >= 13);
    }
    assert!(sent.into_iter().eq(area("a", 0, 2).rings()));
}

#[test]
fn an_unready_chunk_costs_no_budget_and_is_named() {
    let mut net = Net::watching(area("a", 0, 2));
    net.land().unready = [at(0, 0), at(1, 1)].into();
    assert_eq!(net.run(1).len(), 4);
    assert_eq!(net.run(50).len(), 43);
    assert_eq!(net.client.missing(net.camera), Some(Missing::Chunks(2, at(0, 0))));
    net.land().unready.clear();
    assert_eq!((net.run(1).len(), net.is_ready()), (2, true));
}

#[test]
fn changes_coalesce_and_neither_they_nor_the_fill_starve() {
    let mut net = Net::watching(area("a", 0, 4));
    let busy = net.run(3);
    let mut sent = Vec::new();
    for _ in 0..55 {
        for &position in &busy {
            net.change(position);
        }
        sent.extend(net.run(1));
    }
    assert_eq!(net.replica().revisions().len(), 121, "the fill had half of the budget");
    assert!(
        busy.iter().all(|position| sent.iter().filter(|sent| *sent == position).count() >= 9),
        "each change had its turn"
    );
    net.run(5);
    for _ in 0..10 {
        net.change(at(2, 2));
    }
    assert_eq!(net.run(10), [at(2, 2)]);
}

#[test]
fn each_crossing_at_radius_eight_sends_nineteen_chunks() {
    for latency in [0, 3] {
        let mut net = Net::watching(area("a", 0, 8));
        net.fates = vec![vec![latency]];
        assert_eq!(net.run(110).len(), 361);
        for x in 1..30 {
            net.watch(Some(area("a", x, 8)));
            let sent = net.run(20);
            assert!(sent.len() == 19 && sent.iter().all(|position| position.x == x + 9), "{sent:?}");
            assert!(net.is_ready() && net.replica().revisions().len() == 361);
        }
    }
}

#[test]
fn a_camera_that_never_stops_gets_its_far_chunks() {
    let mut net = Net::watching(area("a", 0, 4));
    net.fates = vec![vec![5]];
    for tick in 0..400 {
        net.watch(Some(area("a", tick % 2, 4)));
        net.tick();
    }
    assert!([at(0, 5), at(5, -5), at(-4, 0)].iter().all(|position| net.replica().chunk(*position).is_some()));
}

#[test]
fn data_of_an_old_epoch_is_dropped_and_leaves_no_hole() {
    let mut net = Net::watching(area("a", 0, 2));
    net.fates = vec![vec![5]];
    net.run(9);
    net.watch(Some(area("b", 0, 2)));
    net.run(6);
    assert_eq!(net.replica().revisions().len(), 0);
    net.run(4);
    net.watch(Some(area("b", 0, 3)));
    net.run(40);
    assert!(net.is_ready());
    assert!(
        area("b", 0, 3).rings().all(|position| &*net.replica().chunk(position).unwrap().0.dimension == "b")
    );
}

#[test]
fn a_snapshot_out_of_range_is_dropped() {
    let mut net = Net::watching(area("a", 0, 2));
    net.fates = vec![vec![1]];
    net.run(2);
    for (_, message) in &mut net.down {
        if let Update::Snapshot { position, .. } = &mut message.update {
            position.x += 5;
        }
    }
    net.run(1);
    assert_eq!(net.replica().revisions().len(), 0);
}

#[test]
fn a_heartbeat_keeps_a_subscription_and_reopens_one_that_timed_out() {
    let mut net = Net::watching(area("a", 0, 2));
    let beats = (1..=1000).filter(|_| {
        net.client.tick();
        net.client.poll_message().is_some()
    });
    assert!(beats.eq([1].into_iter().chain((100..=1000).step_by(100))));
    assert_eq!(net.run(1000).len(), 49);
    net.fates = vec![Vec::new()];
    net.run(399);
    assert_eq!(net.server.ledger().iter().len(), 49);
    net.run(2);
    assert_eq!(net.server.ledger().iter().len(), 0);
    net.fates = vec![vec![0]];
    net.change(at(1, 1));
    assert_eq!((net.run(120), net.server.ledger().iter().len()), (vec![at(1, 1)], 49));
}

#[test]
fn a_pause_gives_up_tickets_and_a_resume_asks_only_for_changes() {
    let mut net = Net::watching(area("a", 0, 2));
    net.run(20);
    net.watch(None);
    net.run(1);
    assert_eq!((net.server.ledger().iter().len(), net.is_ready()), (0, false));
    net.change(at(3, 3));
    net.watch(Some(area("a", 0, 2)));
    assert_eq!((net.run(20), net.is_ready()), (vec![at(3, 3)], true));
}

#[test]
fn a_sync_is_not_answered_by_an_older_report() {
    let mut net = Net::watching(area("a", 0, 2));
    net.fates = vec![vec![4]];
    net.run(30);
    net.change(at(0, 0));
    net.run(1);
    net.change(at(0, 1));
    net.client.sync();
    while !net.is_ready() {
        net.tick();
    }
    assert_eq!(net.replica().chunk(at(0, 1)).unwrap().1, 1);
}

#[test]
fn entities_within_the_radius_go_every_fifth_tick_as_changes() {
    let mut net = Net::watching(area("a", 0, 2));
    let names = ["near", "far", "elsewhere"].map(String::from);
    net.land().entities =
        names.into_iter().zip([entity("a", 47.9), entity("a", 48.0), entity("b", 0.0)]).collect();
    let mut next_changes = |change: &dyn Fn(&mut Entity)| {
        change(net.land().entities.get_mut("near").unwrap());
        let is_entities = |update: &Update<_>| matches!(update, Update::Entities { .. });
        assert!((0..4).all(|_| !net.tick().iter().any(is_entities)));
        let Some(Update::Entities { changes, .. }) = net.tick().into_iter().find(is_entities) else {
            return Vec::new();
        };
        assert!(
            net.replica().entities().iter().all(|(name, held)| net.server.world().entities[name] == *held)
        );
        changes
            .into_iter()
            .map(|(name, change)| format!("{name} {change:?}").split('(').next().unwrap().to_owned())
            .collect()
    };
    assert_eq!(next_changes(&|_| {}), ["near Spawn"]);
    assert_eq!(next_changes(&|_| {}), [""; 0]);
    let everything = |entity: &mut Entity| {
        entity.position = [1.0; 3];
        entity.rotation = [2.0; 3];
        entity.head_rotation = [3.0; 3];
        entity.metadata = [("a".into(), "b".into())].into();
        entity.equipment = [("c".into(), "d".into())].into();
        entity.attributes = [("e".into(), 4.0)].into();
        entity.passengers = vec!["f".into()];
        entity.leash = Some("g".into());
    };
    let fields = [
        "Position",
        "Rotation",
        "HeadRotation",
        "Metadata",
        "Equipment",
        "Attributes",
        "Passengers",
        "Leash",
    ];
    assert_eq!(next_changes(&everything), fields.map(|field| format!("near {field}")));
    assert_eq!(next_changes(&|entity| entity.position[2] = -33.0), ["near Remove"]);
}

#[test]
fn an_entity_copy_glides_by_itself_the_shorter_way() {
    let mut copy = EntityCopy::default();
    let mut entities = Entities::from([("it".into(), entity("a", 0.0))]);
    copy.advance(&entities, 1.0);
    let moved = entities.get_mut("it").unwrap();
    moved.position[0] = 8.0;
    moved.rotation[0] = 340.0;
    for (seconds, expected) in [(1.125, [4.0, -10.0]), (1.25, [8.0, 340.0]), (9.0, [8.0, 340.0])] {
        copy.advance(&entities, seconds);
        assert_eq!(copy.pose("it").map(|(pose, _)| [pose.position.x, pose.angles.x]), Some(expected));
    }
}

#[test]
fn refusals_and_failures_fail_the_camera_with_the_reason() {
    let cases = [
        (Policy::new(0, 99), "a", "0 subscriptions"),
        (Policy::new(1, 48), "a", "48 chunks"),
        (Policy::default(), "c", "no dimension named \"c\""),
        (Policy::default(), "a", "on fire"),
    ];
    for (policy, dimension, reason) in cases {
        let mut net = Net::with_policy(policy);
        net.land().broken = Some(at(3, 3));
        net.watch(Some(area(dimension, 0, 2)));
        net.run(10);
        net.client.disconnect(Fault::new("a later cause"));
        assert!(net.client.failure(net.camera).unwrap().to_string().contains(reason));
        assert_eq!(net.server.ledger().iter().len(), 0);
        assert_eq!(net.server.greeting().check().is_ok(), policy.subscriptions > 0);
    }
    assert!(Greeting { version: 2, cameras: true }.check().unwrap_err().to_string().contains("version 2"));
}

#[derive(Clone, Debug)]
enum Op {
    Watch(Option<Area>),
    Change(ChunkPos),
    Entity(u8, Option<Box<Entity>>),
    Ticks(u64),
}

fn ops() -> impl Strategy<Value = Op> {
    let dimension = || prop::sample::select(vec!["a", "a", "a", "b"]);
    let place = (dimension(), prop::sample::select(vec![-1, 0, 1, 2, 50]), 2..4u32)
        .prop_map(|(dimension, x, radius)| area(dimension, x, radius));
    let placed = (dimension(), -80.0..80.0).prop_map(|(dimension, x)| entity(dimension, x));
    prop_oneof![
        4 => prop::option::weighted(0.85, place).prop_map(Op::Watch),
        3 => (-3..4, -1..2).prop_map(|(x, z)| Op::Change(at(x, z))),
        3 => (0..3u8, prop::option::weighted(0.8, placed)).prop_map(|(name, entity)| Op::Entity(name, entity.map(Box::new))),
        6 => (1..12u64).prop_map(Op::Ticks),
        1 => Just(Op::Ticks(410)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn once_faults_stop_the_replica_equals_the_world_and_says_so(
        fates in prop::collection::vec(prop::collection::vec(0..20u64, 0..3), 1..12),
        ops in prop::collection::vec(ops(), 1..40),
    ) {
        let mut net = Net::with_policy(Policy::default());
        let mut wanted = None;
        net.fates = fates;
        for op in ops {
            match op {
                Op::Watch(area) => wanted = area,
                Op::Change(position) => net.change(position),
                Op::Entity(name, Some(entity)) => drop(net.land().entities.insert(name.to_string(), *entity)),
                Op::Entity(name, None) => drop(net.land().entities.remove(&name.to_string())),
                Op::Ticks(count) => drop(net.run(count)),
            }
            net.watch(wanted.clone());
        }
        net.fates = vec![vec![0]];
        // A lost close is mended by the timeout, and a lost snapshot by the second heartbeat after it.
        net.run(if wanted.is_none() { TIMEOUT_TICKS + 21 } else { 2 * HEARTBEAT_TICKS + 50 });
        let keys = wanted.iter().flat_map(|area| area.rings().map(|position| ChunkKey { position, dimension: area.dimension().clone() }));
        let land = net.server.world();
        prop_assert_eq!(&land.loaded, &keys.collect());
        if let Some(area) = wanted {
            prop_assert!(net.is_ready() && net.replica().revisions().len() == land.loaded.len());
            prop_assert!(land.loaded.iter().all(|key| net.replica().chunk(key.position) == Some(&land.snapshot(key))));
            let mut near = land.entities.clone();
            near.retain(|_, entity| *entity.dimension == **area.dimension() && area.shows(ChunkPos::holding(entity.position.into())));
            prop_assert_eq!(net.replica().entities(), &near);
        }
    }
}
