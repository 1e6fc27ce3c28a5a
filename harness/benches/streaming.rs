//! The world's server under load, and memory while a camera flies far.

use std::collections::BTreeMap;
use std::error::Error;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use viewproof::stream::{
    Area, CameraId, ChunkPos, Client, Policy, Role, SNAPSHOTS_PER_TICK, TICKETS_PER_TICK, Update,
};
use viewproof::world::{Column, Dimension, Executor, Job, Reply, Request, Terrain, WorldServer};
use viewproof::{Reference, Run, Scene};

const CAMERAS: i32 = 64;
const RADIUS: u32 = 8;
const TICKS: i32 = 1200;
const TICKS_PER_CROSSING: i32 = 20;
const TICK: Duration = Duration::from_millis(50);
const FLIGHT_CHUNKS: u32 = 10_000;

/// Keeps jobs for the time that a tick leaves over, so that one thread does all of the server's work.
#[derive(Default)]
struct Spare(std::cell::RefCell<std::collections::VecDeque<Job>>);

impl Executor for Spare {
    fn spawn(&self, job: Job) {
        self.0.borrow_mut().push_back(job);
    }
}

fn tickets(server: &WorldServer) -> BTreeMap<CameraId, usize> {
    let mut counts = BTreeMap::new();
    server
        .ledger()
        .iter()
        .flat_map(|(_, holders)| holders)
        .for_each(|holder| *counts.entry(holder.camera).or_default() += 1);
    counts
}

/// No two cameras share a chunk, so each one that is sent has to be generated, lit and encoded.
fn serve_many() -> Result<bool, Box<dyn Error>> {
    let (jobs, mut client) = (Rc::new(Spare::default()), Client::<Arc<Column>>::new());
    let mut server = WorldServer::new(
        [("land".into(), Dimension::generated(Terrain::Hills, 1))].into(),
        Policy::default(),
        jobs.clone(),
    );
    let (connection, cameras): (_, Vec<_>) =
        (server.connect(), (0..CAMERAS).map(|_| client.open(Role::Camera)).collect());
    let (mut times, mut busy, mut most, mut bytes, mut snapshots) = (Vec::new(), Vec::new(), [0; 2], 0, 0);
    let (mut last_unfilled, mut crossings_late) = (0, 0);
    for tick in 0..TICKS {
        for (index, &camera) in (0..).zip(&cameras) {
            let (x, phase) = ((tick + index) / TICKS_PER_CROSSING, (tick + index) % TICKS_PER_CROSSING);
            if phase == 0 && !client.is_ready(camera) {
                (last_unfilled, crossings_late) = (tick, crossings_late + usize::from(tick >= TICKS / 2));
            }
            client.watch(camera, Some(Area::new("land", ChunkPos { x, z: 100 * index }, RADIUS)?));
        }
        client.tick();
        let requests: Vec<_> = std::iter::from_fn(|| client.poll_message())
            .map(|message| postcard::to_stdvec(&Request::Camera(message)))
            .collect::<Result<_, _>>()?;

        let started = Instant::now();
        for request in requests {
            server.handle(connection, postcard::from_bytes(&request)?)?;
        }
        let (handling, before, started) = (started.elapsed(), tickets(&server), Instant::now());
        let replies = server.tick();
        bytes += replies
            .iter()
            .map(|(_, reply)| postcard::to_stdvec(reply).map(|encoded| encoded.len()))
            .sum::<Result<usize, _>>()?;
        times.push(handling + started.elapsed());
        while let Some(job) = (handling + started.elapsed() < TICK - TICK / 25)
            .then(|| jobs.0.borrow_mut().pop_front())
            .flatten()
        {
            job();
        }
        busy.push(handling + started.elapsed());

        let mut sent = BTreeMap::<CameraId, usize>::new();
        for (_, reply) in replies {
            if let Reply::Camera(message) = reply {
                *sent.entry(message.camera).or_default() +=
                    usize::from(matches!(message.update, Update::Snapshot { .. }));
                client.handle(message);
            }
        }
        snapshots += sent.values().sum::<usize>();
        most[0] = tickets(&server)
            .iter()
            .map(|(camera, count)| count - before.get(camera).unwrap_or(&0))
            .fold(most[0], usize::max);
        most[1] = sent.into_values().fold(most[1], usize::max);
    }
    let steady = busy[busy.len() / 2..].iter().sum::<Duration>() / (busy.len() / 2) as u32;
    let overruns = busy.iter().filter(|time| **time > TICK).count();
    times.sort();
    println!(
        "{CAMERAS} cameras of radius {RADIUS}, each crossing a border every {TICKS_PER_CROSSING} ticks, for {TICKS} ticks on one thread"
    );
    println!(
        "  a tick, with decoding and encoding: median {:.1?}, longest {:.1?}",
        times[times.len() / 2],
        times[times.len() - 1]
    );
    println!(
        "  with generation, in the second half: {steady:.1?} a tick, or {:.2} of the {TICK:?}; {overruns} ticks in all ran over",
        steady.div_duration_f64(TICK)
    );
    println!(
        "  most for one camera in one tick: {} tickets, {} snapshots; {snapshots} snapshots in {} MB",
        most[0],
        most[1],
        bytes / 1_000_000
    );
    println!("  after tick {last_unfilled}, every camera was whole before each crossing");
    Ok(most[0] <= TICKETS_PER_TICK && most[1] <= SNAPSHOTS_PER_TICK && crossings_late == 0)
}

/// The whole product: server, replica, meshes, engine and backend.
fn fly_far() -> Result<(), Box<dyn Error>> {
    let key = |time: u32| {
        format!("{{ time = {time}, position = [{}, 60, 0], rotation = [-90, -40, 0] }}", 16 * time + 8)
    };
    let view = format!(
        "[[view]]\nsize = [32, 32]\nrender_distance = {RADIUS}\npath = [{}, {}]",
        key(0),
        key(FLIGHT_CHUNKS)
    );
    let (scene, mut backend) =
        (Scene::from_toml(&format!("fps = 1\n[world]\nseed = 1\n{view}"), ".")?, Reference::new());
    let (mut run, mut peaks) = (Run::new(&scene).discarding(), [0; 10]);
    for chunk in 0..FLIGHT_CHUNKS {
        run.next_frame(&mut backend)?;
        let peak = &mut peaks[(10 * chunk / FLIGHT_CHUNKS) as usize];
        *peak =
            memory_stats::memory_stats().ok_or("this system does not report memory")?.physical_mem.max(*peak);
    }
    println!("One view of radius {RADIUS} flies {FLIGHT_CHUNKS} chunks, and draws a frame in each");
    println!(
        "  peak resident MB in each tenth: {:?}; the last is {:.2} of the first",
        peaks.map(|bytes| bytes / 1_000_000),
        peaks[9] as f64 / peaks[0] as f64
    );
    Ok(())
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let wants = |part: &str| std::env::args().skip(1).all(|word| word.starts_with('-') || word == part);
    // The flight goes first, since memory that the other part freed would hide its growth.
    wants("flight").then(fly_far).transpose()?;
    Ok(ExitCode::from(u8::from(wants("server") && !serve_many()?)))
}
