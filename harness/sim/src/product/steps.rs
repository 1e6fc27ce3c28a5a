//! What can happen to the product, and which of it a seed picks.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::consumers::{CallbackDeed, Consumer};
use super::props::{Hue, PropShape, Spot, ViewEffect, ViewSlot};
use super::screens::Mirrored;
use crate::device::Work;
use crate::network::NetworkQuality;
use crate::script::{StepMaker, any_of, counted, spelt, steps, swarm};

/// What keeps a model out of a view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Gate {
    #[default]
    None,
    SwitchedOff,
    Hidden,
    /// A distance limit, in world units.
    Within(u8),
    MarkedBy(ViewSlot),
}

impl Gate {
    fn words(self, model: u8) -> String {
        match self {
            Self::None => format!("show model {model} in every view"),
            Self::SwitchedOff => format!("switch model {model} off"),
            Self::Hidden => format!("hide model {model}"),
            Self::Within(limit) => format!("show model {model} only within {}", counted(limit, "unit")),
            Self::MarkedBy(view) => format!("show model {model} only in view {view}, whose host marks it"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum UpdateRule {
    #[default]
    WhenVisible,
    Always,
    Once,
    Disabled,
}

steps! {
    Frames { count: u8 } => format!("draw {}", counted(count, "frame")),

    Mount { model: u8, shape: PropShape, at: Spot } => format!("mount model {model}, the {}, at {at}", spelt(shape)),
    Unmount { model: u8 } => format!("unmount model {model}"),
    Move { model: u8, to: Spot } => format!("move model {model} to {to}"),
    Gate { model: u8, by: Gate } => by.words(model),

    /// With one patient subscriber.
    Open { view: ViewSlot, look: ViewEffect, at: Spot } => format!("open view {view} at {at}, {}", look.words()),
    Close { view: ViewSlot } => format!("close view {view}"),
    Pause { view: ViewSlot } => format!("pause view {view}"),
    Resume { view: ViewSlot } => format!("resume view {view}"),
    Resize { view: ViewSlot, width: u8, height: u8 } => format!("resize view {view} to {width}x{height}"),
    Aim { view: ViewSlot, from: Spot } => format!("move the camera of view {view} to {from}"),
    Follow { view: ViewSlot, model: u8 } => format!("let view {view} follow model {model}"),
    Update { view: ViewSlot, mode: UpdateRule } => format!("set view {view} to update: {}", spelt(mode)),
    /// Only an earlier slot can be shown, so there are no cycles.
    Inset { view: ViewSlot, shows: ViewSlot } => format!("show view {shows} inside view {view}"),
    /// As `Inset`, for any two views.
    Show { view: ViewSlot, shows: ViewSlot } => format!("show view {shows} inside view {view}, even in a cycle"),
    ToFront { view: ViewSlot } => format!("bring view {view} to the front"),
    FailHook { view: ViewSlot } => format!("let the hook of view {view} fail"),
    SwitchWorld {} => "switch to another world",

    /// It makes the window if there is none.
    Blit { view: ViewSlot, window: u8, left: u8, top: u8 } =>
        format!("put view {view} in window {window}, at ({left}, {top})"),
    ResizeWindow { window: u8, width: u8, height: u8 } => format!("resize window {window} to {width}x{height}"),
    RemoveWindow { window: u8 } => format!("remove window {window}"),
    Wear { view: ViewSlot, mirror: Mirrored } =>
        format!("give view {view} a headset, which shows {} on a window", spelt(mirror)),
    TakeOff { view: ViewSlot } => format!("take the headset from view {view}"),
    Share { view: ViewSlot } => format!("let view {view} draw into the shared target"),
    Unshare { view: ViewSlot } => format!("give view {view} a target of its own"),

    Subscribe { view: ViewSlot, consumer: Consumer, reaction: CallbackDeed, after_calls: u8 } =>
        format!("subscribe to view {view}, {}{}", consumer.words(), reaction.words(after_calls)),
    /// Closes the view's oldest subscriber.
    Unsubscribe { view: ViewSlot } => format!("close the oldest subscriber of view {view}"),

    Connect {} => "connect to the world's server",
    Fill { dimension: Hue, at: Spot, with_air: bool } =>
        format!("{} blocks at {at} in the {} dimension", if with_air { "clear" } else { "place" }, dimension.name()),
    Spawn { entity: u8, dimension: Hue, at: Spot } =>
        format!("put entity {entity} at {at} in the {} dimension", dimension.name()),
    Despawn { entity: u8 } => format!("remove entity {entity}"),
    Travel { view: ViewSlot, to: Hue } => format!("send view {view} to the {} dimension", to.name()),

    DelayDevice { ticks: u8 } => format!("let the device run its work {} late", counted(ticks, "tick")),
    ShuffleReadbacks { ticks: u8 } =>
        format!("let each readback come up to {} later, in any order", counted(ticks, "tick")),
    StickFences { ticks: u8 } => format!("let no fence signal for {}", counted(ticks, "tick")),
    Refuse { work: Work } => format!("let the device's next {} fail", spelt(work)),
    LoseDevice { after_calls: u8 } => format!("lose the device after {}", counted(after_calls, "more call")),
    Network { quality: NetworkQuality } => format!("let the network {quality}"),
    Partition { ticks: u16 } => format!("cut the network for {}", counted(ticks, "tick")),
    DelayJobs { ticks: u8 } => format!("let workers finish up to {} late", counted(ticks, "tick")),
    Disconnect {} => "disconnect from the world's server",
}

fn slot(dice: &mut Rng) -> ViewSlot {
    any_of(dice, &[ViewSlot::A, ViewSlot::A, ViewSlot::B, ViewSlot::B, ViewSlot::C, ViewSlot::Main])
}

fn hue(dice: &mut Rng) -> Hue {
    any_of(dice, &[Hue::Red, Hue::Blue])
}

fn model(dice: &mut Rng) -> u8 {
    dice.u8(..4)
}

fn spot(dice: &mut Rng) -> Spot {
    Spot([dice.i8(-3..=3), dice.i8(-2..=2), dice.i8(-3..=3), dice.i8(-30..=30)])
}

fn mount(dice: &mut Rng) -> Step {
    Step::Mount { model: model(dice), shape: any_of(dice, &PropShape::ALL), at: spot(dice) }
}

fn open(dice: &mut Rng, looks: &[ViewEffect]) -> Step {
    Step::Open { view: slot(dice), look: any_of(dice, looks), at: spot(dice) }
}

fn subscribe(dice: &mut Rng, reactions: &[CallbackDeed]) -> Step {
    let consumer = any_of(dice, &Consumer::ALL);
    let reaction = any_of(dice, reactions);
    Step::Subscribe { view: slot(dice), consumer, reaction, after_calls: dice.u8(..4) }
}

fn quality(dice: &mut Rng) -> NetworkQuality {
    let mut maybe = |most| if dice.bool() { dice.u8(..=most) } else { 0 };
    NetworkQuality {
        delay_ticks: maybe(6),
        jitter_ticks: maybe(8),
        repeat_percent: maybe(30),
        loss_percent: maybe(20),
    }
}

const ALWAYS: &[(u32, StepMaker<Step>)] = &[
    (20, |dice| Step::Frames { count: dice.u8(1..=6) }),
    (4, mount),
    (3, |dice| open(dice, &[ViewEffect::Plain, ViewEffect::Sorted])),
];

/// A run has each with even odds.
const OPTIONAL: &[(u32, StepMaker<Step>)] =
    &[
        (2, |dice| Step::Unmount { model: model(dice) }),
        (4, |dice| Step::Move { model: model(dice), to: spot(dice) }),
        (3, |dice| {
            let gates = [
                Gate::None,
                Gate::SwitchedOff,
                Gate::Hidden,
                Gate::Within(dice.u8(3..8)),
                Gate::MarkedBy(slot(dice)),
            ];
            Step::Gate { model: model(dice), by: any_of(dice, &gates) }
        }),
        (2, |dice| Step::Close { view: slot(dice) }),
        (3, |dice| {
            if dice.u8(..3) == 0 {
                Step::Pause { view: slot(dice) }
            } else {
                Step::Resume { view: slot(dice) }
            }
        }),
        (2, |dice| Step::Resize {
            view: slot(dice),
            width: any_of(dice, &[0, 17, 32, 32, 45]),
            height: dice.u8(20..44),
        }),
        (4, |dice| Step::Aim { view: slot(dice), from: spot(dice) }),
        (1, |dice| Step::Follow { view: slot(dice), model: model(dice) }),
        (2, |dice| {
            let modes = [UpdateRule::WhenVisible, UpdateRule::Always, UpdateRule::Once, UpdateRule::Disabled];
            Step::Update { view: slot(dice), mode: any_of(dice, &modes) }
        }),
        (3, |dice| Step::Inset { view: slot(dice), shows: slot(dice) }),
        (4, |dice| Step::Show { view: slot(dice), shows: slot(dice) }),
        (3, |dice| match (dice.u8(..8), dice.u8(..2)) {
            (0, window) => Step::RemoveWindow { window },
            (1, window) => {
                Step::ResizeWindow { window, width: any_of(dice, &[0, 25, 70]), height: dice.u8(20..60) }
            }
            (_, window) => Step::Blit { view: slot(dice), window, left: dice.u8(..40), top: dice.u8(..24) },
        }),
        (1, |dice| match dice.u8(..3) {
            0 => Step::TakeOff { view: slot(dice) },
            _ => Step::Wear { view: slot(dice), mirror: any_of(dice, &Mirrored::ALL) },
        }),
        (2, |dice| match dice.u8(..4) {
            0 => Step::Unshare { view: slot(dice) },
            _ => Step::Share { view: slot(dice) },
        }),
        (1, |dice| Step::ToFront { view: slot(dice) }),
        (1, |dice| Step::FailHook { view: slot(dice) }),
        (1, |_| Step::SwitchWorld {}),
        (3, |dice| subscribe(dice, &[CallbackDeed::None])),
        (3, |dice| subscribe(dice, &CallbackDeed::ALL)),
        (3, |dice| Step::Unsubscribe { view: slot(dice) }),
        (3, |dice| Step::DelayDevice { ticks: dice.u8(..8) }),
        (1, |dice| Step::ShuffleReadbacks { ticks: dice.u8(..5) }),
        (1, |dice| Step::StickFences { ticks: dice.u8(1..16) }),
        (2, |dice| Step::Refuse {
            work: any_of(dice, &[Work::Allocation, Work::Write, Work::Release, Work::Readback]),
        }),
        (2, |dice| Step::LoseDevice { after_calls: dice.u8(..6) }),
    ];

const OPTIONAL_IN_A_WORLD: &[(u32, StepMaker<Step>)] = &[
    (3, |dice| Step::Fill { dimension: hue(dice), at: spot(dice), with_air: dice.u8(..3) == 0 }),
    (2, |dice| match dice.u8(..4) {
        0 => Step::Despawn { entity: dice.u8(..2) },
        _ => Step::Spawn { entity: dice.u8(..2), dimension: hue(dice), at: spot(dice) },
    }),
    (4, |dice| Step::Travel { view: slot(dice), to: hue(dice) }),
    (2, |dice| Step::Aim { view: slot(dice), from: Spot([dice.i8(-50..=50), 0, dice.i8(-60..=40), 0]) }),
    (3, |dice| Step::Network { quality: quality(dice) }),
    (1, |dice| Step::Partition { ticks: if dice.u8(..12) == 0 { 450 } else { dice.u16(1..30) } }),
    (1, |dice| Step::DelayJobs { ticks: dice.u8(..8) }),
    (1, |dice| if dice.u8(..3) == 0 { Step::Disconnect {} } else { Step::Connect {} }),
];

pub(super) fn generate(dice: &mut Rng) -> Vec<Step> {
    let has_world = dice.u8(..4) == 0;
    // Effects cost several passes, so few runs have them. Those that do often have two views with one effect.
    let look = any_of(
        dice,
        &[
            ViewEffect::Plain,
            ViewEffect::Plain,
            ViewEffect::Sorted,
            ViewEffect::Taa,
            ViewEffect::Msaa,
            ViewEffect::Shadows,
        ],
    );
    let mut steps =
        vec![mount(dice), mount(dice), open(dice, &[look]), open(dice, &[look, ViewEffect::Plain])];
    if has_world {
        steps.extend([Step::Network { quality: quality(dice) }, Step::Connect {}]);
    }
    let optional = [OPTIONAL, if has_world { OPTIONAL_IN_A_WORLD } else { &[] }].concat();
    steps.extend(swarm(dice, ALWAYS, &optional, 40..120));
    steps
}

impl Step {
    /// How many frames it asks for, at once or when the run settles.
    pub fn frames(&self) -> u64 {
        match *self {
            Self::Frames { count } => count.into(),
            Self::Partition { ticks } => ticks.into(),
            _ => 0,
        }
    }
}
