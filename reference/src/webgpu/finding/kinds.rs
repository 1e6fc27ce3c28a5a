//! Every kind of finding: its name, the hazards that count as it, and what it says.
//!
//! A finding says a headline, a colon, the values, and what to do. A new kind is a variant and its words here, and the
//! code that detects it calls those.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Excerpt, Finding};
use crate::webgpu::resource::Undefined;
use crate::webgpu::shader::{Hazard, Op, Taint, Touch};

/// The sorts of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// An operation outside its domain, such as `pow` of a negative base.
    Domain,
    /// An infinity is stored, or a value that is too large for its float target.
    Overflow,
    /// An index, a texel or a vertex lies past the end.
    OutOfBounds,
    /// A derivative or an implicit mip level is taken where a quad has diverged.
    Derivative,
    /// Two invocations touch one place, one writing and one not atomic, with nothing that orders them.
    Race,
    /// A depth test compares one surface's depths from two pipelines, whose positions are not both `@invariant`.
    Invariance,
    /// What `StoreOp::Discard` threw away is read.
    Discarded,
    /// Two conforming devices give visibly different results.
    Unstable,
    /// The reference cannot run it.
    Unsupported,
    /// It passed a limit of steps, invocations, nesting or memory.
    Budget,
    /// wgpu refused a call and no error scope took the error, or the device had been destroyed.
    Refused,
    /// Memory is read before it is written, after `LoadOp::DontCare` or in a workgroup that is not zeroed.
    Uninitialized,
    /// A result depends on the order in which invocations run.
    Order,
    /// WGSL's uniformity rules forbid a shader, so browsers refuse it.
    Uniformity,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FindingKind {
    /// Whether such a finding means that an infinity or a NaN may have been stored.
    pub(in crate::webgpu) fn spoils_floats(self) -> bool {
        matches!(self, Self::Domain | Self::Overflow)
    }

    /// Whether such a finding means that some work was left undone.
    pub(super) fn is_work_not_run(self) -> bool {
        matches!(self, Self::Unsupported | Self::Budget | Self::Refused)
    }
}

fn finding(kind: FindingKind, headline: &str, values: &str, help: &'static str) -> Finding {
    Finding { help: Some(help), ..Finding::new(kind, format!("{headline}: {values}")) }
}

pub(in crate::webgpu) fn kind_of(hazard: Hazard) -> FindingKind {
    match hazard {
        Hazard::Domain(_) | Hazard::GivenNan(_) | Hazard::InfiniteCoordinate | Hazard::InactiveLane => {
            FindingKind::Domain
        }
        Hazard::Infinity(_) | Hazard::GivenInfinity(_) | Hazard::Tanh | Hazard::TooLarge => {
            FindingKind::Overflow
        }
        Hazard::Index | Hazard::Address | Hazard::Texel | Hazard::MipLevel | Hazard::VertexFetch => {
            FindingKind::OutOfBounds
        }
        Hazard::Derivative => FindingKind::Derivative,
        Hazard::UndefinedTexel(Undefined::Discarded) => FindingKind::Discarded,
        Hazard::UndefinedTexel(Undefined::Uninitialized) | Hazard::UnwrittenWorkgroup => {
            FindingKind::Uninitialized
        }
    }
}

pub(in crate::webgpu) fn of_taint(taint: &Taint, excerpt: Option<Excerpt>) -> Finding {
    const CHECK: &str = "compare it with the size first, since devices read and write different places";
    let ([first, second, third], [a, b, _]) = (taint.values, taint.values.map(f32::from_bits));
    let [x, y, z] = [first, second, third].map(u32::cast_signed);
    let is_normalize = excerpt.is_some_and(|excerpt| excerpt.line[excerpt.marked].starts_with("normalize"));
    let (headline, values, help) = match taint.hazard {
        Hazard::Domain(Op::Divide) if is_normalize => {
            ("normalize of a zero vector".into(), format!("its length was {b:?}"), "test the length first")
        }
        Hazard::Domain(op) => of_domain(op, taint.values.map(f32::from_bits)),
        Hazard::Infinity(op) => (
            "an infinity is stored".into(),
            format!("it came from {}", calculation(op, [a, b])),
            "keep the operands in range, or clamp the result",
        ),
        Hazard::GivenInfinity(op) | Hazard::GivenNan(op) => (
            "a shader computes with an infinity or a NaN that it was given".into(),
            format!("it was {}", calculation(op, [a, b])),
            "upload a large finite number, or test for that case by a flag",
        ),
        Hazard::Tanh => (
            "tanh overflows inside, and is NaN on some devices".into(),
            format!("its argument was {a:?}"),
            "clamp the argument to ±10, where tanh is already ±1",
        ),
        Hazard::InfiniteCoordinate => (
            "a texture is sampled at an infinite coordinate".into(),
            format!("it was ({a:?}, {b:?})"),
            "test the divisor first, or clamp the coordinates",
        ),
        Hazard::InactiveLane => (
            "a subgroup operation reads an invocation that is not active".into(),
            format!("it was number {x}"),
            "do it before the branch, and use the result only where its source lies in the subgroup",
        ),
        Hazard::MipLevel => (
            "the size of a missing mip level is asked for".into(),
            format!("it was level {x} of {second}"),
            "compare it with textureNumLevels first",
        ),
        Hazard::TooLarge => (
            "a value is too large for its format".into(),
            format!("it was {a:?}, and the most is {b:?}"),
            "clamp it with min(…)",
        ),
        Hazard::Index => {
            ("an index is past the end".into(), format!("it was {x}, and the last is {second}"), CHECK)
        }
        Hazard::Address => (
            "an access is past the end of its buffer".into(),
            format!("it was at byte {first}, and the binding has {second}"),
            CHECK,
        ),
        Hazard::Texel => (
            "a texel is outside its texture".into(),
            format!("it was ({x}, {y}), at layer or depth {z}"),
            CHECK,
        ),
        Hazard::VertexFetch => (
            "a vertex is fetched from past the end of its buffer".into(),
            format!("the index was {first}, for location {second}"),
            "look at the indices, the base vertex and the slice that is bound",
        ),
        Hazard::Derivative => (
            "a derivative or an implicit mip level is taken where the quad has diverged".into(),
            "some of its four pixels did not get here".into(),
            "take it before the branch, or give textureSampleLevel or textureSampleGrad the level",
        ),
        Hazard::UndefinedTexel(cause) => {
            return undefined(cause, &format!("a shader reads texel ({x}, {y})"));
        }
        Hazard::UnwrittenWorkgroup => (
            "workgroup memory is read before it is written".into(),
            format!("it was at byte {first}"),
            "write it before a barrier, or turn zero_initialize_workgroup_memory on",
        ),
    };
    finding(kind_of(taint.hazard), &headline, &values, help)
}

fn name_of(op: Op) -> String {
    if op == Op::InverseSqrt { "inverseSqrt".into() } else { format!("{op:?}").to_lowercase() }
}

fn calculation(op: Op, [a, b]: [f32; 2]) -> String {
    let sign = match op {
        Op::Add => '+',
        Op::Subtract => '-',
        Op::Multiply => '*',
        Op::Divide => '/',
        Op::Remainder => '%',
        Op::RoundToHalf => return format!("f16({a:?})"),
        Op::Pow | Op::Atan2 | Op::Mix => return format!("{}({a:?}, {b:?})", name_of(op)),
        _ => return format!("{}({a:?})", name_of(op)),
    };
    format!("{a:?} {sign} {b:?}")
}

fn of_domain(op: Op, [a, b, c]: [f32; 3]) -> (String, String, &'static str) {
    let (name, was) = (name_of(op), format!("it was {a:?}"));
    match op {
        Op::Pow if a < 0.0 => (
            "pow of a negative base".into(),
            format!("the base was {a:?}"),
            "clamp the base with max(…, 0.0), or multiply it out",
        ),
        Op::Sqrt => ("sqrt of a negative number".into(), was, "clamp it with max(…, 0.0)"),
        Op::Log | Op::Log2 | Op::InverseSqrt => {
            (format!("{name} of a number that is not positive"), was, "keep it above zero with max(…)")
        }
        Op::Asin | Op::Acos | Op::Acosh | Op::Atanh => {
            (format!("{name} outside its domain"), was, "clamp its argument")
        }
        Op::SmoothStep => (
            "smoothstep with equal edges".into(),
            format!("both were {a:?}"),
            "keep the edges apart, or use step",
        ),
        Op::Clamp => (
            "clamp with its bounds in the wrong order".into(),
            format!("they were {b:?} and {c:?}"),
            "write it with min and max",
        ),
        _ => (
            "a result is not defined".into(),
            format!("it was {}", calculation(op, [a, b])),
            "treat this case apart",
        ),
    }
}

pub(in crate::webgpu) fn of_race(touches: [Touch; 2], name: &dyn Fn(u32) -> String) -> Finding {
    let [earlier, later] = touches.map(|touch| {
        let line = if touch.line == 0 { String::new() } else { format!(" at line {}", touch.line) };
        let deed = match touch {
            Touch { is_of_vector: true, .. } => "wrote another component of its vector",
            Touch { writes: true, .. } => "wrote it",
            _ => "read it",
        };
        format!("{} {deed}{line}", name(touch.invocation))
    });
    let help = match touches.iter().any(|touch| touch.is_of_vector) {
        true => "use an array of scalars, since a store to one component may write the whole vector",
        false => {
            "use atomics, or a barrier for this kind of memory. Only another dispatch orders two workgroups"
        }
    };
    finding(
        FindingKind::Race,
        "two invocations touch one place, in no set order",
        &format!("{earlier}, and {later}"),
        help,
    )
}

pub(in crate::webgpu) fn undefined(cause: Undefined, reader: &str) -> Finding {
    let (headline, help) = match cause {
        Undefined::Discarded => (
            "what StoreOp::Discard threw away is read",
            "store the attachment, or clear it. To keep a depth attachment as it is, give it no operations",
        ),
        Undefined::Uninitialized => (
            "what LoadOp::DontCare left undefined is read",
            "clear or load the attachment, or first cover it with a draw that neither blends nor tests",
        ),
    };
    finding(kind_of(Hazard::UndefinedTexel(cause)), headline, reader, help)
}

/// At most one of the two pipelines has an invariant position.
pub(in crate::webgpu) fn invariance(writer_is_invariant: bool, tester_is_invariant: bool) -> Finding {
    debug_assert!(!(writer_is_invariant && tester_is_invariant));
    let values = match (writer_is_invariant, tester_is_invariant) {
        (false, false) => "neither has an @invariant position",
        (false, true) => "the one that wrote the depth has no @invariant position",
        (true, _) => "the one that tests it has no @invariant position",
    };
    let help = "put @invariant beside @builtin(position) in both vertex shaders";
    finding(
        FindingKind::Invariance,
        "a depth test compares one surface's depths from two pipelines",
        values,
        help,
    )
}

/// Why a witness parted from the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::webgpu) enum Reason {
    Rounding,
    /// A surface is seen on only one of them.
    DepthTest,
    ProvokingVertex,
    Subnormal,
    TexelEdge,
    /// With the witness's size.
    SubgroupSize(u8),
    Order,
}

impl Reason {
    fn kind(self) -> FindingKind {
        if self == Self::Order { FindingKind::Order } else { FindingKind::Unstable }
    }

    fn help(self) -> &'static str {
        match self {
            Self::Rounding => {
                "look for a hash made of a sine, or a cast or floor of a value that should be whole"
            }
            Self::DepthTest => {
                "keep surfaces apart in depth. A constant bias has another unit where Depth24Plus is a float, so use Depth32Float"
            }
            Self::ProvokingVertex => {
                "give all of a primitive's vertices the same value, or use @interpolate(flat, first)"
            }
            Self::Subnormal => "keep integers in integer types and formats, or convert them by value",
            Self::TexelEdge => {
                "sample at texel centres: put the quad on whole pixels at a whole scale, or use textureLoad or a linear filter"
            }
            Self::SubgroupSize(_) => {
                "subgroups have 4 to 128 invocations. Use subgroup_size and subgroup_invocation_id"
            }
            Self::Order => {
                "sort the list, give each item a slot of its own, or make the list long enough for all"
            }
        }
    }
}

/// `memory` is the name of the image or buffer that shows it.
pub(in crate::webgpu) fn parted(reason: Reason, memory: &str, [own, other]: &[String; 2]) -> Finding {
    let headline = match reason {
        Reason::Rounding => format!("two conforming devices differ visibly in {memory}"),
        Reason::DepthTest => format!("two conforming devices show different surfaces in {memory}"),
        Reason::ProvokingVertex => format!("the vertex that a flat varying comes from shows in {memory}"),
        Reason::Subnormal => format!("a device that flushes subnormals differs visibly in {memory}"),
        Reason::TexelEdge => {
            format!("a nearest lookup lies on the edge between two texels, which shows in {memory}")
        }
        Reason::SubgroupSize(size) => format!("a device with subgroups of {size} differs in {memory}"),
        Reason::Order => format!("the order of invocations shows in {memory}"),
    };
    finding(reason.kind(), &headline, &format!("one gave {own}, and the other {other}"), reason.help())
}

const WAITING_HELP: &str =
    "no device promises that another invocation runs while this one waits. Use another dispatch";

/// For a loop that ends on the reference, but not on a witness.
pub(in crate::webgpu) fn endless_elsewhere(reason: Reason) -> Finding {
    let (values, help) = match reason {
        Reason::Order => ("it did not end when invocations ran in the opposite order".into(), WAITING_HELP),
        Reason::SubgroupSize(size) => (format!("it did not end with subgroups of {size}"), reason.help()),
        _ => ("it did not end with other roundings".into(), "count its turns with an integer"),
    };
    finding(reason.kind(), "a loop may never end on another device", &values, help)
}

/// For a loop on an atomic that does not end on the reference itself.
pub(in crate::webgpu) fn endless_wait() -> Finding {
    finding(FindingKind::Order, "a loop waits for another invocation", "that one had not run", WAITING_HELP)
}
