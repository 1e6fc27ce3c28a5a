#![no_main]

use std::rc::Rc;

use viewproof_core::stream::{Area, ChunkPos, Client, Policy, Role};
use viewproof_world::{Dimension, Executor, Job, Reply, WorldServer, tcp};

/// Building columns would take nearly all the time.
struct Never;

impl Executor for Never {
    fn spawn(&self, _: Job) {}
}

fn as_server(mut stream: &[u8]) {
    let dimensions = [(Dimension::DEFAULT_NAME.into(), Dimension::default())].into();
    let mut server = WorldServer::new(dimensions, Policy::default(), Rc::new(Never));
    let peer = server.connect();
    while tcp::read(&mut stream).and_then(|request| server.handle(peer, request)).is_ok() {
        server.tick();
    }
    server.logout(peer);
    assert_eq!(server.ticking_chunks(), 0);
}

fn as_client(mut stream: &[u8]) {
    let mut client = Client::new();
    let camera = client.open(Role::Player);
    client.watch(camera, Area::new(Dimension::DEFAULT_NAME, ChunkPos { x: 0, z: 0 }, 2).ok());
    while let Ok(reply) = tcp::read(&mut stream) {
        if let Reply::Camera(message) = reply {
            client.handle(message);
        }
        client.tick();
        client.missing(camera);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut stream = bytes;
    if tcp::read_greeting(&mut stream).is_ok() {
        as_server(stream);
        as_client(stream);
    }
});
