//! Runs for a viewport sorter.

use std::collections::BTreeSet;
use std::rc::Rc;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use viewproof_core::viewports::{Read, UpdateMode, Viewport};

use super::ours;
use crate::Canary;
use crate::broken::{Checked, check};
use crate::log::Log;
use crate::product::Drawing;
use crate::rules;
use crate::script::{Script, StepMaker, Subject, any_of, spelt, steps, swarm};

/// Keys are taken modulo this, which keeps the plain model quick.
const KEYS: u8 = 8;

/// Decides which viewports draw, and in what order, by the rules of [`viewproof_core::viewports`].
pub trait ViewportSorter {
    /// Changes a viewport, or activates a new one after all the others. Its parent may be absent.
    fn set(&mut self, key: u32, viewport: Viewport<u32>);
    /// Forgets a viewport and its own reads.
    fn remove(&mut self, key: u32);
    /// Replaces an active viewport's reads. A producer may be absent, or the reader itself.
    fn declare_reads(&mut self, reader: u32, reads: &[Read<u32>]);
    /// The viewports that draw in this frame, in order. One that was `Once` is then `Disabled`.
    fn frame(&mut self) -> Vec<u32>;
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ViewportRole {
    #[default]
    OnScreen,
    /// Only viewport 0 can be.
    Main,
    Headset,
    Subscribed,
    Offscreen,
    Hidden,
    Empty,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StepMode {
    #[default]
    WhenVisible,
    WhenParentVisible,
    Always,
    Once,
    Disabled,
}

fn child_of(parent: Option<u8>) -> String {
    parent.map(|parent| format!(", as a child of {parent}")).unwrap_or_default()
}

steps! {
    /// A parent counts only if its key is lower, so no viewport is its own ancestor.
    Set { viewport: u8, role: ViewportRole, mode: StepMode, parent: Option<u8> } =>
        format!("set viewport {viewport}: {}, to update {}{}", spelt(role), spelt(mode), child_of(parent)),
    Remove { viewport: u8 } => format!("remove viewport {viewport}"),
    Read { reader: u8, producer: u8, previous_frame: bool } =>
        format!("let viewport {reader} show {}viewport {producer}", if previous_frame { "the previous frame of " } else { "" }),
    StopReading { reader: u8 } => format!("let viewport {reader} show no other"),
    Frame {} => "draw a frame",
}

fn key(dice: &mut Rng) -> u8 {
    dice.u8(..6)
}

fn set(dice: &mut Rng, parent: Option<u8>) -> Step {
    let on = ViewportRole::OnScreen;
    let off = ViewportRole::Offscreen;
    let role = any_of(
        dice,
        &[
            on,
            on,
            off,
            off,
            off,
            ViewportRole::Main,
            ViewportRole::Headset,
            ViewportRole::Subscribed,
            ViewportRole::Hidden,
            ViewportRole::Empty,
        ],
    );
    let usual = StepMode::WhenVisible;
    let mode = any_of(
        dice,
        &[
            usual,
            usual,
            usual,
            StepMode::WhenParentVisible,
            StepMode::Always,
            StepMode::Once,
            StepMode::Disabled,
        ],
    );
    Step::Set { viewport: key(dice), role, mode, parent }
}

impl Script for Step {
    const SUBJECT: Subject = Subject::ViewportSorter;

    fn generate(dice: &mut Rng) -> Vec<Self> {
        let usual: [(u32, StepMaker<Self>); 2] = [(4, |_| Self::Frame {}), (4, |dice| set(dice, None))];
        let optional: [(u32, StepMaker<Self>); 4] = [
            (3, |dice| {
                let parent = dice.u8(..4);
                set(dice, Some(parent))
            }),
            (1, |dice| Self::Remove { viewport: key(dice) }),
            (5, |dice| Self::Read {
                reader: key(dice),
                producer: key(dice),
                previous_frame: dice.u8(..4) == 0,
            }),
            (1, |dice| Self::StopReading { reader: key(dice) }),
        ];
        swarm(dice, &usual, &optional, 10..60)
    }

    fn run_ours(steps: &[Self], canary: Option<&'static Canary>, _: &Drawing, log: &Rc<Log>) -> Checked {
        run(steps, &mut *ours::sorter(canary), log)
    }
}

struct Active {
    key: u32,
    viewport: Viewport<u32>,
    reads: Vec<Read<u32>>,
}

fn viewport_of(key: u32, role: ViewportRole, mode: StepMode, parent: Option<u8>) -> Viewport<u32> {
    let mut viewport = Viewport::default();
    viewport.parent = parent.map(u32::from).filter(|parent| *parent < key);
    let modes = [
        UpdateMode::WhenVisible,
        UpdateMode::WhenParentVisible,
        UpdateMode::Always,
        UpdateMode::Once,
        UpdateMode::Disabled,
    ];
    viewport.mode = modes[mode as usize];
    match role {
        ViewportRole::OnScreen => viewport.on_screen = true,
        ViewportRole::Main => {
            viewport.on_screen = true;
            viewport.main = key == 0;
        }
        ViewportRole::Headset => viewport.xr = true,
        ViewportRole::Subscribed => viewport.subscribed = true,
        ViewportRole::Offscreen => {}
        ViewportRole::Hidden => {
            viewport.on_screen = true;
            viewport.hidden = true;
        }
        ViewportRole::Empty => {
            viewport.on_screen = true;
            viewport.empty = true;
        }
    }
    viewport
}

pub(super) fn run(steps: &[Step], sorter: &mut dyn ViewportSorter, log: &Log) -> Checked {
    let mut all = Vec::<Active>::new();
    let keyed = |key: u8| u32::from(key % KEYS);
    for step in steps {
        match *step {
            Step::Set { viewport, role, mode, parent } => {
                let key = keyed(viewport);
                let viewport = viewport_of(keyed(viewport), role, mode, parent);
                match all.iter_mut().find(|active| active.key == key) {
                    Some(active) => active.viewport = viewport,
                    None => all.push(Active { key, viewport, reads: Vec::new() }),
                }
                sorter.set(key, viewport);
            }
            Step::Remove { viewport } => {
                for active in all.extract_if(.., |active| active.key == keyed(viewport)) {
                    sorter.remove(active.key);
                }
            }
            Step::Read { reader, .. } | Step::StopReading { reader } => {
                let Some(Active { key, reads, .. }) =
                    all.iter_mut().find(|active| active.key == keyed(reader))
                else {
                    continue;
                };
                match *step {
                    Step::Read { producer, previous_frame: true, .. } => {
                        reads.push(Read::Previous(keyed(producer)))
                    }
                    Step::Read { producer, .. } => reads.push(Read::Current(keyed(producer))),
                    _ => reads.clear(),
                }
                sorter.declare_reads(*key, reads);
            }
            Step::Frame {} => {
                let order = sorter.frame();
                log.tick();
                for key in &order {
                    log.digest_numbers([(*key).into()]);
                }
                check_frame(&all, &order)?;
                let drawn = all.iter_mut().filter(|active| order.contains(&active.key));
                for once in drawn.filter(|active| active.viewport.mode == UpdateMode::Once) {
                    once.viewport.mode = UpdateMode::Disabled;
                }
            }
        }
    }
    Ok(())
}

/// In activation order.
fn due(all: &[Active]) -> Vec<&Active> {
    // Each round can wake one more.
    all.iter().fold(Vec::new(), |drawing: Vec<&Active>, _| {
        let draws = |Active { key, viewport, .. }: &&Active| match viewport.mode {
            _ if viewport.hidden || viewport.empty => false,
            UpdateMode::Disabled => false,
            _ if viewport.on_screen || viewport.xr => true,
            UpdateMode::WhenVisible => {
                viewport.subscribed
                    || drawing.iter().flat_map(|user| &user.reads).any(|read| read.producer() == *key)
            }
            UpdateMode::WhenParentVisible => drawing.iter().any(|parent| Some(parent.key) == viewport.parent),
            _ => true,
        };
        all.iter().filter(draws).collect()
    })
}

fn check_frame(all: &[Active], order: &[u32]) -> Checked {
    let due = due(all);
    let keys: Vec<u32> = due.iter().map(|active| active.key).collect();
    check!(
        keys.len() == order.len() && keys.iter().all(|key| order.contains(key)),
        rules::DUE_VIEWS_DRAW,
        "it drew {order:?}, and {keys:?} are due"
    );

    let parent_of = |key: &u32| all.iter().find(|active| active.key == *key)?.viewport.parent;
    let mut needs = BTreeSet::new();
    for (user, other) in due.iter().flat_map(|user| keys.iter().map(move |other| (user, *other))) {
        let is_below =
            std::iter::successors(parent_of(&other), parent_of).any(|ancestor| ancestor == user.key);
        if is_below || user.reads.contains(&Read::Current(other)) {
            needs.insert((user.key, other));
        }
    }
    let pairs = || {
        keys.iter()
            .enumerate()
            .flat_map(|(index, first)| keys[index + 1..].iter().map(|second| (*first, *second)))
    };
    for &via in &keys {
        for (a, b) in pairs().flat_map(|(a, b)| [(a, b), (b, a)]) {
            if needs.contains(&(a, via)) && needs.contains(&(via, b)) {
                needs.insert((a, b));
            }
        }
    }
    let needs = |user, other| needs.contains(&(user, other));
    let place = |key| order.iter().position(|drawn| *drawn == key);
    let is_main = |key| due.iter().any(|active| active.key == key && active.viewport.main);
    let is_last = |key| is_main(key) && keys.iter().all(|&other| other == key || !needs(other, key));
    for (older, newer) in pairs() {
        // Sorters differ on any other pair, so only those that the rules treat alike must keep their order.
        let alike = |&other: &u32| {
            needs(older, other) == needs(newer, other) && needs(other, older) == needs(other, newer)
        };
        let (leader, why) = match (needs(older, newer), needs(newer, older)) {
            (true, true) => (older, "a cycle keeps activation order"),
            (true, false) => (newer, "it is a child or a producer"),
            (false, true) => (older, "it is a child or a producer"),
            _ if is_last(older) => (newer, "the main viewport is last"),
            _ if is_last(newer) => (older, "the main viewport is last"),
            _ if !is_main(older) && !is_main(newer) && keys.iter().all(alike) => {
                (older, "it was activated first")
            }
            _ => continue,
        };
        let follower = older + newer - leader;
        check!(
            place(leader) < place(follower),
            rules::VIEWS_DRAW_IN_ORDER,
            "it drew {order:?}, and {leader} must precede {follower}: {why}"
        );
    }
    Ok(())
}
