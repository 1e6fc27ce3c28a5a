//! Judges a dispatch that appends through an atomic: the device must have the same items, in any order.
//!
//! The result of an `atomicAdd` is a *ticket*, and the stores whose addresses move with it are its *item*.
//!
//! 1. The dispatch is run with tickets in order, and again with each counter's first ticket last. That shows the items.
//! 2. Each place in the device's list is matched with an item, which gives the order in which the device ran.
//! 3. The dispatch is run in that order, and held to its ranges as any other.
//!
//! The last run alone decides what passes. A value that it finds out of range is wrong only if no other order could
//! explain it. Otherwise the dispatch is not judged.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::dispatch::Dispatch;
use super::interpreter::{Append, Bound, Store, Tickets, Writes, allows_word};
use super::stores::Stored;
use super::{PassVerdict, Seen};
use crate::webgpu::command::Output;

/// The most items that are tried in all. Only those that have no exact word to tell them apart need more than one try.
const MAX_TRIES: u64 = 1 << 26;
/// The most missing items that are looked for all over their list.
const MAX_SEARCHES: usize = 64;

/// Where one word of an item lies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// Its address if the ticket were 0.
    origin: i64,
    /// The bytes for each unit of the ticket.
    stride: i64,
}

impl Place {
    fn word(self, ticket: i64, seen: &Seen) -> Option<u32> {
        let address = usize::try_from(self.origin + self.stride * ticket).ok()?;
        seen.iter().find_map(|(output, words)| {
            let Output::Words(range) = output else { return None };
            let offset = address.checked_sub(range.words().as_ptr().addr())?;
            words.as_ref()?.get(offset / 4).copied()
        })
    }
}

/// The last store to each of its places.
type Item = BTreeMap<Place, Store>;

struct Lists {
    /// In the order of the first run.
    appends: Vec<Append>,
    /// In step with those.
    items: Vec<Item>,
    /// Whether the order decides nothing but where each item lies.
    is_only_order: bool,
}

fn run(dispatch: &Dispatch<'_>, tickets: Vec<u32>) -> Option<(Writes, Tickets)> {
    let mut writes = dispatch.no_writes(false);
    writes.tickets = Some(Tickets::giving(tickets));
    let mut writes = dispatch.run::<Bound>(writes);
    let tickets = writes.tickets.take()?;
    (writes.is_known() && !tickets.appends.is_empty()).then_some((writes, tickets))
}

/// The places in `appends` of each counter's.
fn by_counter(appends: &[Append]) -> BTreeMap<usize, Vec<usize>> {
    let mut counters = BTreeMap::<usize, Vec<usize>>::new();
    for (place, append) in appends.iter().enumerate() {
        counters.entry(append.counter).or_default().push(place);
    }
    counters
}

fn are_the_same_appends(first: &[Append], second: &[Append]) -> bool {
    let identity = |append: &Append| (append.counter, append.invocation, append.step);
    first.iter().map(identity).eq(second.iter().map(identity))
}

/// Gives out one counter's tickets in this order, from the one that `first` had.
fn give_out(appends: &[Append], first: usize, order: impl Iterator<Item = usize>, tickets: &mut [u32]) {
    let mut ticket = i64::from(appends[first].ticket);
    for place in order {
        tickets[place] = ticket as u32;
        ticket += appends[place].step;
    }
}

impl Lists {
    /// Returns `None` if the order decides more than that, such as who fits in a full list. Also returns all places that
    /// are written.
    fn new(dispatch: &Dispatch<'_>) -> Option<(Self, Vec<usize>)> {
        let (first_writes, first) = run(dispatch, Vec::new())?;
        let appends = first.appends;
        let counters = by_counter(&appends);
        let follows = |&[a, b]: &[usize; 2]| {
            i64::from(appends[a].ticket) + appends[a].step == i64::from(appends[b].ticket)
                && (appends[a].step > 0) == (appends[b].step > 0)
        };
        let only_count = counters.values().all(|places| places.array_windows().all(follows))
            && !first.stores.iter().any(|store| counters.contains_key(&store.address));
        if !only_count {
            return None;
        }

        let mut rotated = vec![0; appends.len()];
        for places in counters.values() {
            give_out(&appends, places[0], places[1..].iter().chain(&places[..1]).copied(), &mut rotated);
        }
        let (second_writes, second) = run(dispatch, rotated)?;
        if !are_the_same_appends(&appends, &second.appends) || first.stores.len() != second.stores.len() {
            return None;
        }

        let mut items = vec![Item::new(); appends.len()];
        let mut is_only_order = !first.mixes_counters;
        let mut strides = HashMap::new();
        for (store, again) in first.stores.iter().zip(&second.stores) {
            if store.invocation != again.invocation || store.slot != again.slot {
                return None;
            }
            let keeps_its_value = store.value == again.value;
            is_only_order &= keeps_its_value;
            if store.address == again.address {
                continue;
            }
            let place = store.append?;
            let Append { counter, invocation, ticket, .. } = appends[place];
            let bytes = again.address as i64 - store.address as i64;
            let units = i64::from(second.appends[place].ticket) - i64::from(ticket);
            let stride = bytes.checked_div(units).filter(|stride| stride * units == bytes)?;
            if *strides.entry((counter, store.slot)).or_insert(stride) != stride {
                return None;
            }
            is_only_order &= invocation == store.invocation;
            let origin = store.address as i64 - stride * i64::from(ticket);
            let value = if keeps_its_value { store.value } else { Bound::ANY };
            items[place].insert(Place { origin, stride }, Store { value, ..*store });
        }
        let places = [first_writes.places, second_writes.places].concat();
        Some((Self { appends, items, is_only_order }, places))
    }

    /// Whether the device has an append's item where this ticket would put it.
    fn fits(&self, place: usize, ticket: i64, seen: &Seen) -> bool {
        self.items[place].iter().all(|(at, store)| {
            at.word(ticket, seen).is_some_and(|word| allows_word(store.value, store.is_float, word))
        })
    }

    /// Returns one counter's appends in the device's order, and whether no other order fits its list better.
    fn order(&self, places: &[usize], seen: &Seen, tries: &mut u64) -> Option<(Vec<usize>, bool)> {
        // By the places of their exact words, and then by those words.
        let mut unmatched = BTreeMap::<Vec<Place>, HashMap<Vec<u32>, VecDeque<usize>>>::new();
        for &place in places {
            let exact = self.items[place].iter().filter_map(|(&at, store)| Some((at, exact_word(store)?)));
            let (layout, words) = exact.unzip();
            unmatched.entry(layout).or_default().entry(words).or_default().push_back(place);
        }
        let step = self.appends[places[0]].step;
        let has_one_size = places.iter().all(|&place| self.appends[place].step == step);

        let first_ticket = i64::from(self.appends[places[0]].ticket);
        let mut ticket = first_ticket;
        let mut order = Vec::new();
        for _ in places {
            // A layout sorts after any that it starts with, so a longer item is tried first.
            let matched = unmatched.iter_mut().rev().find_map(|(layout, by_words)| {
                let words: Option<Vec<u32>> = layout.iter().map(|at| at.word(ticket, seen)).collect();
                let alike = by_words.get_mut(&words?)?;
                let found = alike.iter().position(|&place| self.fits(place, ticket, seen));
                *tries += found.unwrap_or(alike.len()) as u64;
                alike.remove(found?)
            });
            *tries += unmatched.len() as u64;
            if *tries > MAX_TRIES || matched.is_none() && !has_one_size {
                return None;
            }
            ticket += matched.map_or(step, |place| self.appends[place].step);
            order.push(matched);
        }

        let matched = HashSet::<usize>::from_iter(order.iter().flatten().copied());
        let missing = Vec::from_iter(places.iter().copied().filter(|place| !matched.contains(place)));
        // Where ranges overlap, a place may have taken the item that belongs at another. Exact items cannot be confused.
        let is_exact = |&place: &usize| self.items[place].values().all(|store| store.value.word().is_some());
        let is_nowhere = |&place: &usize| {
            !(0..places.len() as i64).any(|slot| self.fits(place, first_ticket + slot * step, seen))
        };
        let is_best = missing.is_empty()
            || places.iter().all(is_exact)
            || missing.iter().take(MAX_SEARCHES).any(is_nowhere);

        // The missing items are expected at the places that hold none.
        let mut missing = missing.into_iter();
        let order = order.into_iter().map(|place| place.or_else(|| missing.next())).collect::<Option<_>>()?;
        Some((order, is_best))
    }
}

/// A device may flush a subnormal float, or change the bits of a NaN.
fn exact_word(store: &Store) -> Option<u32> {
    store.value.word().filter(|&word| !store.is_float || f32::from_bits(word).is_normal())
}

/// The addresses of all that the dispatch writes, if it only appends.
pub(super) fn places(dispatch: &Dispatch<'_>) -> Option<Vec<usize>> {
    Lists::new(dispatch).map(|(_, places)| places)
}

pub(super) fn judge(dispatch: &Dispatch<'_>, stored: Stored<'_>) -> Option<PassVerdict> {
    let (lists, _) = Lists::new(dispatch)?;
    // A texel may depend on a ticket too, and only stores to buffers are noted.
    let mut is_sure =
        lists.is_only_order && stored.seen.iter().all(|(output, _)| matches!(output, Output::Words(_)));
    let mut tickets = vec![0; lists.appends.len()];
    let mut tries = 0;
    for places in by_counter(&lists.appends).values() {
        let (order, is_best) = lists.order(places, stored.seen, &mut tries)?;
        is_sure &= is_best;
        give_out(&lists.appends, places[0], order.into_iter(), &mut tickets);
    }
    let (writes, last) = run(dispatch, tickets)?;
    // The reference had another order, so what it has at a place says nothing.
    let verdict = dispatch.hold(Stored { expected: None, ..stored }, &writes);
    (are_the_same_appends(&lists.appends, &last.appends) && (is_sure || verdict.wrong == 0))
        .then_some(verdict)
}
