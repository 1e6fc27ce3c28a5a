use proptest::prelude::*;
use viewproof_core::Size;
use viewproof_core::buffers::{BufferConfig, BufferHandle, Descriptor, RenderBufferError, RenderBuffers};

use crate::machine::{Model, check, rarely};

/// Width, eye, layer, mip and samples, each of two values.
type Shape = [bool; 5];

#[derive(Clone, Debug)]
enum Op {
    /// Whether size, view count, scale and samples each take their second value.
    Configure([bool; 4]),
    Name(&'static str, Shape),
    /// Uses the buffer that was made this many before the last.
    Input(usize, Shape),
    EndFrame,
    Clear,
}

#[derive(Clone, Debug, Default)]
struct Plain {
    config: Option<[bool; 4]>,
    /// Every buffer ever made: its name, its shape, whether it lives, and whether it is used.
    made: Vec<(&'static str, Shape, bool, bool)>,
}

fn descriptor([width, eye, layer, mip, samples]: Shape) -> Descriptor {
    let mut descriptor = Descriptor::new(Size::new(1 + u32::from(width), 1).unwrap());
    [descriptor.eye, descriptor.layer, descriptor.mip, descriptor.samples] =
        [eye, layer, mip, samples].map(u32::from);
    descriptor
}

impl Model for Plain {
    type Op = Op;
    /// The answer, and the buffers that were retired.
    type Seen = (String, Vec<usize>);
    type Real = (RenderBuffers<usize>, Vec<BufferHandle>);

    fn ops() -> BoxedStrategy<Op> {
        let shape = || prop::array::uniform5(rarely());
        prop_oneof![
            2 => prop::array::uniform4(rarely()).prop_map(Op::Configure),
            8 => (prop::sample::select(vec!["depth", "history"]), shape()).prop_map(|(name, shape)| Op::Name(name, shape)),
            8 => (0..3usize, shape()).prop_map(|(age, shape)| Op::Input(age, shape)),
            3 => Just(Op::EndFrame),
            1 => Just(Op::Clear),
        ]
        .boxed()
    }

    fn expect(&mut self, op: &Op) -> Self::Seen {
        let before = self.made.clone();
        let mut answer = String::new();
        match *op {
            Op::Configure(config) => {
                let rebuilds = self.config.replace(config).is_some_and(|old| old != config);
                for buffer in &mut self.made {
                    buffer.2 &= !rebuilds;
                }
                answer = rebuilds.to_string();
            }
            Op::Name(name, shape) => {
                for buffer in &mut self.made {
                    buffer.2 &= buffer.0 != name || buffer.1[1..4] != shape[1..4] || buffer.1 == shape;
                }
                match self
                    .made
                    .iter_mut()
                    .find(|buffer| (buffer.0, buffer.1, buffer.2) == (name, shape, true))
                {
                    Some(buffer) => buffer.3 = true,
                    None => self.made.push((name, shape, true, true)),
                }
            }
            Op::Input(age, shape) => {
                answer = match self.made.iter().enumerate().rev().nth(age) {
                    None => answer,
                    Some((_, (_, _, false, _))) => "stale".into(),
                    Some((index, buffer)) if buffer.1 == shape => index.to_string(),
                    Some((_, buffer)) => format!("mismatch in {}", buffer.0),
                }
            }
            Op::EndFrame => {
                for buffer in &mut self.made {
                    buffer.2 = buffer.2 && buffer.3;
                    buffer.3 = false;
                }
            }
            Op::Clear => {
                self.config = None;
                for buffer in &mut self.made {
                    buffer.2 = false;
                }
            }
        }
        (answer, (0..before.len()).filter(|&index| before[index].2 && !self.made[index].2).collect())
    }

    fn observe((buffers, handles): &mut Self::Real, op: &Op) -> Self::Seen {
        let mut answer = String::new();
        match *op {
            Op::Configure(choices) => {
                let [size, eyes, scale, samples] = choices.map(u32::from);
                let config = BufferConfig::new(
                    Size::new(8 + size, 8).unwrap(),
                    1 + eyes,
                    f64::from(1 + scale),
                    1 + 3 * samples,
                );
                answer = buffers.configure(config.unwrap()).to_string();
            }
            Op::Name(name, shape) => {
                let handle = buffers.named(name, descriptor(shape), || handles.len());
                if !handles.contains(&handle) {
                    handles.push(handle);
                }
            }
            Op::Input(age, shape) => {
                answer = match handles
                    .iter()
                    .rev()
                    .nth(age)
                    .map(|handle| buffers.input(*handle, descriptor(shape)))
                {
                    None => answer,
                    Some(Ok(index)) => index.to_string(),
                    Some(Err(RenderBufferError::Mismatch { name, .. })) => format!("mismatch in {name}"),
                    Some(Err(_)) => "stale".into(),
                }
            }
            Op::EndFrame => buffers.end_frame(),
            Op::Clear => buffers.clear(),
        }
        (answer, buffers.take_retired())
    }
}

#[test]
fn names_descriptors_and_rebuilds_match_the_model() {
    check::<Plain>();
}

#[test]
fn the_internal_size_is_truncated_and_at_least_one() {
    let internal = |scale| {
        BufferConfig::new(Size::new(90, 5)?, 1, scale, 1).map(|config| config.internal_size().to_string())
    };
    assert_eq!(
        [0.1, 0.7, 0.99, 2.0].map(|scale| internal(scale).unwrap()),
        ["9x1", "63x3", "89x4", "180x10"]
    );
    assert!([0.09, 2.01, f64::NAN].into_iter().all(|scale| internal(scale).is_err()));
}
