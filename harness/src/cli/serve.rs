//! `viewproof serve`

use std::net::TcpListener;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::json;
use viewproof::Error;
use viewproof::stream::Policy;
use viewproof::world::tcp::TcpServer;
use viewproof::world::{Workers, WorldServer};

use crate::console::{Console, counted};
use crate::{Status, parse_address, parse_seconds};

#[derive(clap::Args)]
pub struct Arguments {
    /// A .vox file, or a scene with a [world]
    world: PathBuf,
    /// Where to listen. Port 0 takes a free one. There is no authentication, so trust whoever can reach it
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = parse_address)]
    listen: String,
    /// Ticks a second. Each subscription gets four chunks a tick
    #[arg(long, value_name = "N", default_value_t = viewproof::stream::TICKS_PER_SECOND, value_parser = clap::value_parser!(u32).range(1..=1000))]
    tick_rate: u32,
    /// How many subscriptions a connection may have. 0 turns remote cameras off
    #[arg(long, value_name = "N", default_value_t = Policy::default().subscriptions)]
    max_subscriptions: usize,
    /// How many chunks a connection's subscriptions may cover, summed
    #[arg(long, value_name = "N", default_value_t = Policy::default().chunks)]
    max_chunks: usize,
    /// Drop a peer that takes longer than this to greet, to finish a message, or to read
    #[arg(long, value_name = "SECONDS", default_value = "15", value_parser = parse_seconds)]
    timeout: Duration,
}

/// Runs until the process is stopped. It stores nothing, so it needs no shutdown.
pub fn run(arguments: &Arguments, console: &Console) -> Result<Status, Error> {
    let dimensions = viewproof::scene::load_world(&arguments.world)?;
    let workers = Workers::start().map_err(|cause| Error::Machine(cause.to_string()))?;
    let world = WorldServer::new(
        dimensions,
        Policy::new(arguments.max_subscriptions, arguments.max_chunks),
        Rc::new(workers),
    );
    let listen = || -> std::io::Result<_> {
        let listener = TcpListener::bind(&arguments.listen)?;
        Ok((listener.local_addr()?, TcpServer::new(listener, world, arguments.timeout)?))
    };
    let (address, mut server) = listen()
        .map_err(|cause| Error::Machine(format!("could not listen on {}: {cause}", arguments.listen)))?;
    console.say(format_args!("listening on {address}"));
    console.json(&json!({ "listening": address.to_string() }));
    let interval = Duration::from_secs(1) / arguments.tick_rate;
    let mut due = Instant::now();
    loop {
        for (peer, reason) in server.tick() {
            let loaded = counted(server.world().loaded_chunks(), "chunk");
            let ticking = server.world().ticking_chunks();
            console.note(format_args!("{peer} is gone: {reason}; {loaded} loaded, {ticking} ticking"));
        }
        // Late ticks are not made up for, since a burst would break the budgets.
        due = (due + interval).max(Instant::now());
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
    }
}
