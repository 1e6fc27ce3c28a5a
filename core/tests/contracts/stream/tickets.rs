//! The server's ledger, and what its world has loaded, against a list of each camera's tickets.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use viewproof_core::stream::*;

use super::{Land, area, at};
use crate::machine::{Model, check};

/// Its connection and its number. Camera 0 is the player's.
type Owner = (usize, u32);
/// A dimension, a centre along X, and a radius.
type Place = (&'static str, i32, u32);
type Ticket = (String, i32, i32);

#[derive(Clone, Debug)]
enum Op {
    Say(Owner, u64, Option<Place>),
    Ticks(u64),
    Reconnect(usize),
}

#[derive(Clone, Debug, Default)]
struct Plain {
    epochs: BTreeMap<Owner, u64>,
    /// With the ticks since it spoke.
    cameras: BTreeMap<Owner, (Place, u64, Vec<Ticket>)>,
}

struct Real(Server<Land>, [ConnectionId; 2]);

impl Default for Real {
    fn default() -> Self {
        let mut server = Server::new(Land::default(), Policy::new(2, 140));
        let connections = [server.connect(), server.connect()];
        Self(server, connections)
    }
}

fn covered((dimension, x, radius): Place) -> Vec<Ticket> {
    area(dimension, x, radius).rings().map(|position| (dimension.into(), position.x, position.z)).collect()
}

impl Model for Plain {
    type Op = Op;
    /// Each chunk's holders, and the chunks that tick.
    type Seen = (BTreeMap<Ticket, BTreeSet<Owner>>, BTreeSet<Ticket>);
    type Real = Real;

    fn ops() -> BoxedStrategy<Op> {
        let place = (
            prop::sample::select(vec!["a", "a", "a", "b", "nowhere"]),
            prop::sample::select(vec![0, 1, 4, 1000]),
            2..4u32,
        );
        prop_oneof![
            8 => ((0..2usize, 0..3u32), 0..4u64, prop::option::weighted(0.8, place)).prop_map(|(owner, epoch, place)| Op::Say(owner, epoch, place)),
            8 => (1..6u64).prop_map(Op::Ticks),
            1 => (397..402u64).prop_map(Op::Ticks),
            1 => (0..2usize).prop_map(Op::Reconnect),
        ]
        .boxed()
    }

    fn expect(&mut self, op: &Op) -> Self::Seen {
        match *op {
            Op::Say(owner, epoch, place) if self.epochs.get(&owner).is_none_or(|known| epoch >= *known) => {
                self.epochs.insert(owner, epoch);
                let mut held = self.cameras.remove(&owner).map_or(Vec::new(), |camera| camera.2);
                let peers = self.cameras.iter().filter(|(other, _)| other.0 == owner.0);
                let sizes: Vec<usize> = peers.map(|(_, camera)| covered(camera.0).len()).collect();
                let allowed = |place: &Place| {
                    place.0 != "nowhere"
                        && sizes.len() < 2
                        && sizes.iter().sum::<usize>() + covered(*place).len() <= 140
                };
                if let Some(place) = place.filter(allowed) {
                    let wanted = covered(place);
                    held.retain(|ticket| wanted.contains(ticket));
                    self.cameras.insert(owner, (place, 0, held));
                }
            }
            Op::Say(..) => {}
            Op::Ticks(count) => self.cameras.retain(|_, (place, silence, held)| {
                let lacking: Vec<_> =
                    covered(*place).into_iter().filter(|ticket| !held.contains(ticket)).collect();
                held.extend(lacking.into_iter().take(8 * count as usize));
                *silence += count;
                *silence <= 400
            }),
            Op::Reconnect(connection) => {
                self.epochs.retain(|owner, _| owner.0 != connection);
                self.cameras.retain(|owner, _| owner.0 != connection);
            }
        }
        let mut seen = Self::Seen::default();
        for (owner, (_, _, held)) in &self.cameras {
            for ticket in held {
                seen.0.entry(ticket.clone()).or_default().insert(*owner);
            }
            seen.1.extend(held.iter().filter(|_| owner.1 == 0).cloned());
        }
        seen
    }

    fn observe(Real(server, connections): &mut Real, op: &Op) -> Self::Seen {
        match *op {
            Op::Say((connection, camera), epoch, place) => {
                let mut client = Client::<()>::new();
                let id = client.open(if camera == 0 { Role::Player } else { Role::Camera });
                client.watch(
                    id,
                    Some(place.map_or(area("a", 0, 2), |(dimension, x, radius)| area(dimension, x, radius))),
                );
                let mut message = client.poll_message().unwrap();
                message.camera = CameraId(camera);
                message.epoch = epoch;
                message.subscribe.take_if(|_| place.is_none());
                server.handle(connections[connection], message).unwrap();
            }
            Op::Ticks(count) => {
                for _ in 0..count {
                    server.tick();
                }
            }
            Op::Reconnect(connection) => {
                server.logout(connections[connection]);
                connections[connection] = server.connect();
            }
        }
        assert!(
            server.ledger().iter().map(|(key, _)| key).eq(&server.world().loaded),
            "what is loaded is not what is held"
        );
        let ticket = |key: &ChunkKey| (key.dimension.to_string(), key.position.x, key.position.z);
        let owner = |holder: &Holder| {
            (connections.iter().position(|id| *id == holder.connection).unwrap(), holder.camera.0)
        };
        let ledger = server
            .ledger()
            .iter()
            .map(|(key, _)| (ticket(key), server.ledger().holders(key).iter().map(owner).collect()));
        (ledger.collect(), server.ticking_chunks().map(ticket).collect())
    }
}

#[test]
fn the_ledger_matches_its_model() {
    check::<Plain>();
}

#[test]
fn an_area_is_its_square_in_rings_outward() {
    for radius in [2, 8, 32] {
        let rings: Vec<_> = area("a", 5, radius).rings().collect();
        let reach = radius as i32 + 1;
        let square: BTreeSet<_> =
            (-reach..=reach).flat_map(|x| (-reach..=reach).map(move |z| at(5 + x, z))).collect();
        assert!(rings.is_sorted_by_key(|position| position.distance(at(5, 0))));
        assert_eq!((rings.len(), BTreeSet::from_iter(rings)), ((2 * radius as usize + 3).pow(2), square));
    }
    assert!([1, 33].into_iter().all(|radius| Area::new("a", at(0, 0), radius).is_err()));
}
