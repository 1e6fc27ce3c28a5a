use std::rc::Rc;
use std::sync::Arc;

use viewproof_core::glam::IVec3;
use viewproof_core::stream::{Area, CameraId, ChunkPos, Client, Entity, Policy, Role, Update};
use viewproof_world::{Column, Dimension, Edit, Executor, Fill, Job, Kind, Reply, Request, WorldServer};

struct AtOnce;

impl Executor for AtOnce {
    fn spawn(&self, job: Job) {
        job();
    }
}

fn fill(x: i32, kind: Kind) -> Edit {
    Edit::Fill("a".into(), Fill::new(IVec3::new(x, 3, 8), IVec3::new(x, 3, 8), Some(kind.into())).unwrap())
}

#[test]
fn an_edit_resends_just_the_chunks_whose_blocks_or_light_change_until_its_owner_leaves() {
    let mut server =
        WorldServer::new([("a".into(), Dimension::default())].into(), Policy::default(), Rc::new(AtOnce));
    let watcher = server.connect();
    let editor = server.connect();
    let mut client = Client::<Arc<Column>>::new();
    let camera: CameraId = client.open(Role::Camera);
    client.watch(camera, Some(Area::new("a", ChunkPos::default(), 2).unwrap()));
    server.handle(watcher, Request::Camera(client.poll_message().unwrap())).unwrap();
    let mut settle = |server: &mut WorldServer| {
        let mut sent = 0;
        for (_, reply) in (0..20).flat_map(|_| server.tick()) {
            if let Reply::Camera(message) = reply {
                sent += usize::from(matches!(message.update, Update::Snapshot { .. }));
                client.handle(message);
            }
        }
        let replica = client.replica(camera).filter(|_| client.is_ready(camera)).expect("it is ready");
        (sent, replica.chunk(ChunkPos::default()).unwrap().top(), replica.entities().len())
    };
    assert_eq!(settle(&mut server), (49, 0, 0));
    let mut entity = Entity::default();
    entity.dimension = "a".into();
    let steps = [
        (vec![fill(8, Kind::Stone), fill(9, Kind::Stone)], (1, 4, 0)),
        (vec![fill(8, Kind::Stone), Edit::Entity("it".into(), Some(entity.clone().into()))], (0, 4, 1)),
        // Its light reaches the chunk across X, those across Z, and the two between them.
        (vec![fill(15, Kind::Lamp)], (6, 4, 1)),
    ];
    for (edits, expected) in steps {
        server.handle(editor, Request::Edit(edits)).unwrap();
        assert_eq!(settle(&mut server), expected);
    }
    server.logout(editor);
    assert_eq!(settle(&mut server), (6, 0, 0));

    entity.position[0] = f64::NAN;
    let elsewhere = Edit::Fill("b".into(), Fill::new(IVec3::ZERO, IVec3::ZERO, None).unwrap());
    for (edit, reason) in
        [(elsewhere, "no dimension"), (Edit::Entity("it".into(), Some(entity.into())), "not finite")]
    {
        assert!(server.handle(watcher, Request::Edit(vec![edit])).unwrap_err().to_string().contains(reason));
    }
}
