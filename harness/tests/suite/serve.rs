//! `viewproof serve`, and `--server`, over loopback.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{ChildStderr, Stdio};
use std::time::Duration;

use viewproof::stream::{Area, ChunkPos, Client, Role};
use viewproof::world::tcp::TcpLink;
use viewproof::world::{Link, Request};

use crate::support::project::{Project, Ran, Running};
use crate::support::scenes::{entity, event, map};
use crate::support::{Outcome, always, fixtures};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![
        a_server_gives_the_same_bytes_as_in_process,
        a_bad_peer_is_dropped_with_a_reason_and_disturbs_nobody,
        a_peer_that_stops_reading_is_dropped,
        a_refusal_fails_the_camera_with_the_reason,
        a_server_that_dies_or_says_nothing_is_an_error,
    ]
}

const GREETING: [u8; 6] = [2, 0, 0, 0, 1, 1];

struct Served {
    _server: Running,
    address: String,
    log: Lines<BufReader<ChildStderr>>,
}

impl Served {
    fn start(project: &Project, words: &str) -> Result<Self, Box<dyn std::error::Error>> {
        let (mut server, line) =
            Running::until_it_prints(project.headless(&format!("serve {words}")).stderr(Stdio::piped()))?;
        let log = BufReader::new(server.0.stderr.take().ok_or("no stderr")?).lines();
        Ok(Self { _server: server, address: line.strip_prefix("listening on ").ok_or(&*line)?.into(), log })
    }

    #[track_caller]
    fn logs(&mut self, phrase: &str) {
        let line = self.log.next().and_then(Result::ok).unwrap_or_default();
        assert!(line.contains(phrase), "{phrase:?} is not in {line:?}");
    }
}

fn busy_scene() -> Project {
    let text = [
        format!("frames = 4\nfps = 8\n[world]\nseed = 4\ndimensions.isle.path = {:?}\n", fixtures().join("assets/island.vox")),
        "[[view]]\nname = 'main'\nsize = [64, 48]\nposition = [0, 55, 20]\nlook_at = [0, 30, 0]\nrender_distance = 2\nvoxel_light = true\n".into(),
        map("isle", [24, 24], "dimension = 'isle'"),
        entity("ring", "position = [0, 44, 6]\nscale = 2"),
        event(2, "blocks = [{ from = [-5, 40, -5], to = [5, 40, 5], block = 'brick' }, { from = [0, 41, 0], block = 'banner' }]"),
        event(3, "entity = 'ring'\nset = { position = [5, 44, 6] }"),
        event(4, "world = { terrain = 'dunes' }"),
    ];
    Project::with_scene(&text.concat())
}

fn bytes(project: &Project, folder: &str) -> Vec<(String, Vec<u8>)> {
    project.files(folder).into_iter().map(|(name, (bytes, _))| (name, bytes)).collect()
}

fn a_server_gives_the_same_bytes_as_in_process() -> Outcome {
    let project = busy_scene();
    let mut served = Served::start(&project, "scene.toml --tick-rate 500")?;
    project.run("render scene.toml --out own").exits(0, &["8 pictures"]);
    for out in ["first", "second"] {
        project.run(&format!("render scene.toml --server {} --out {out}", served.address)).exits(0, &[]);
        assert!(bytes(&project, out) == bytes(&project, "own"), "the {out} run differs");
        served.logs("0 chunks loaded");
    }
    project.run_headless("check scene.toml").exits(1, &[]);
    project.run("review --accept scene.toml").exits(0, &[]);
    project.run(&format!("check scene.toml --server {}", served.address)).exits(0, &[]);

    // The client has no world of its own, so its pixels can only be the server's.
    project.write("isle.vox", std::fs::read(fixtures().join("assets/island.vox"))?);
    project.write("bare.toml", map("isle", [24, 24], ""));
    let served = Served::start(&project, "isle.vox")?;
    project.run(&format!("render bare.toml --server {} --out bare", served.address)).exits(0, &[]);
    assert_eq!(project.png("bare/isle/00001.png"), project.png("own/isle/00001.png"));
    Ok(())
}

fn a_bad_peer_is_dropped_with_a_reason_and_disturbs_nobody() -> Outcome {
    let project = busy_scene();
    let mut served = Served::start(&project, "scene.toml --tick-rate 200 --timeout 1")?;
    let mut good = TcpLink::connect(&served.address, Duration::from_secs(60))?;
    let greeted = |rest: &[u8]| [&GREETING, rest].concat();
    let radius_of_200 = [&[19, 0, 0, 0, 0, 0, 1, 1, 1, 9][..], b"overworld", &[0, 0, 200, 1]].concat();
    let cases = [
        (b"GET / HTTP/1.1\r\n\r\n".to_vec(), "did not greet as Viewproof does"),
        (vec![2, 0, 0, 0, 9, 1], "protocol version 9"),
        (Vec::new(), "no greeting"),
        (greeted(&[255; 4]), "4294967295 bytes"),
        (greeted(&[3, 0, 0, 0, 77, 77, 77]), "malformed"),
        (greeted(&radius_of_200), "out of range"),
        (greeted(&[9, 0, 0, 0, 1]), "middle of a message"),
    ];
    for (sent, reason) in cases {
        let (mut peer, mut heard) = (TcpStream::connect(&served.address)?, Vec::new());
        peer.write_all(&sent)?;
        served.logs(reason);
        peer.read_to_end(&mut heard)?;
        assert!(
            heard.starts_with(&GREETING) && String::from_utf8_lossy(&heard).contains(reason),
            "the peer was not told {reason:?}"
        );
    }
    assert!(!good.receive(Duration::ZERO)?.is_empty());
    project.run(&format!("render scene.toml --server {}", served.address)).exits(0, &[]);
    Ok(())
}

fn a_peer_that_stops_reading_is_dropped() -> Outcome {
    let project = Project::with_scene("[world]\nseed = 1");
    let mut served = Served::start(&project, "scene.toml --tick-rate 1000 --timeout 1")?;
    let (mut slow, mut client) =
        (TcpLink::connect(&served.address, Duration::from_secs(60))?, Client::<()>::new());
    for _ in 0..64 {
        let camera = client.open(Role::Camera);
        client.watch(camera, Some(Area::new("overworld", ChunkPos::default(), 14)?));
        slow.send(Request::Camera(client.poll_message().ok_or("it subscribes")?))?;
    }
    served.logs("too slow");
    project.write("client.toml", map("main", [0, 0], ""));
    project.run(&format!("render client.toml --server {}", served.address)).exits(0, &[]);
    Ok(())
}

fn a_refusal_fails_the_camera_with_the_reason() -> Outcome {
    let project = busy_scene();
    project.write("plain.toml", "[world]");
    for (words, reason) in [
        ("scene.toml --max-subscriptions 0", "no remote cameras"),
        ("scene.toml --max-subscriptions 1", "allows a connection 1 subscriptions"),
        ("scene.toml --max-chunks 60", "allows a connection 60 chunks"),
        ("plain.toml", "no dimension named \"isle\""),
    ] {
        let served = Served::start(&project, &format!("{words} --tick-rate 500"))?;
        project.run(&format!("render scene.toml --server {}", served.address)).exits(3, &["view \"", reason]);
        project.run(&format!("serve plain.toml --listen {}", served.address)).exits(3, &["could not listen"]);
    }
    project.write("bare.toml", map("main", [0, 0], ""));
    project.run("serve bare.toml").exits(2, &["bare.toml", "no [world]"]);
    project.run("render bare.toml --server nonsense").exits(2, &["HOST:PORT"]);
    Ok(())
}

fn a_server_that_dies_or_says_nothing_is_an_error() -> Outcome {
    let project = Project::with_scene(&format!("[world]\n{}", map("main", [0, 0], "")));
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?.to_string();
    let render = || project.command(&format!("render scene.toml --server {address} --timeout 0.5"));
    for (says, hangs_up, reason) in [
        (&[][..], false, "no greeting"),
        (&GREETING, false, "49 of its chunks"),
        (&GREETING, true, "connection"),
    ] {
        std::thread::scope(|scope| -> Outcome {
            let client = scope.spawn(|| Ran::of(&mut render()));
            let mut peer = listener.accept()?.0;
            peer.write_all(says)?;
            // Once the subscription is read, the server dies in the middle of the fill.
            peer.take(if hangs_up { 12 } else { u64::MAX }).read_to_end(&mut Vec::new())?;
            client.join().map_err(|_| "the client panicked")?.exits(3, &["\"main\"", reason]);
            Ok(())
        })?;
    }
    drop(listener);
    Ran::of(&mut render()).exits(3, &["could not reach", &address]);
    Ok(())
}
