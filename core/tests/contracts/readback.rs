use proptest::prelude::*;
use viewproof_core::output::{Pixels, ReadbackDevice, ReadbackRing, Readout, Requested, WhenFull};
use viewproof_core::{Fault, Size};

use crate::machine::{Model, check, rarely};

#[derive(Default)]
struct Device {
    live: Vec<u32>,
    made: u32,
    failing: [bool; 2],
    /// The copies in flight: a buffer, its size, and the value of every byte.
    copying: Vec<(u32, Size, u8)>,
}

impl ReadbackDevice for Device {
    type Image = (Size, u8);
    type Buffer = u32;

    fn create_readback(&mut self, _: Size) -> Result<u32, Fault> {
        if self.failing[0] {
            return Err(Fault::new("injected"));
        }
        self.made += 1;
        self.live.push(self.made);
        Ok(self.made)
    }
    fn start_readback(&mut self, &(size, value): &(Size, u8), buffer: &u32) -> Result<(), Fault> {
        assert!(self.copying.iter().all(|copy| copy.0 != *buffer), "a buffer was reused in flight");
        if self.failing[0] {
            return Err(Fault::new("injected"));
        }
        self.copying.push((*buffer, size, value));
        Ok(())
    }
    fn release_readback(&mut self, buffer: u32) -> Result<(), Fault> {
        self.live
            .remove(self.live.iter().position(|held| *held == buffer).expect("a buffer was released twice"));
        if self.failing[1] { Err(Fault::new("injected")) } else { Ok(()) }
    }
}

#[derive(Clone, Debug)]
enum Op {
    Request { width: u32, waits: bool, fails: bool },
    Complete { which: usize, fails: bool },
    Lose { releases_fail: bool },
}

#[derive(Clone, Debug, PartialEq)]
enum End {
    Pixels(u32, u8),
    Dropped,
    Lost,
    Failed,
}

fn end_of(readout: &Readout<'_>) -> End {
    match readout {
        Readout::Pixels(pixels) => End::Pixels(pixels.size().width(), pixels.to_picture().pixels()[0][0]),
        Readout::Dropped => End::Dropped,
        Readout::Lost => End::Lost,
        _ => End::Failed,
    }
}

#[derive(Clone, Debug, Default)]
struct Plain {
    requests: u8,
    queue: Vec<(u8, u32, Option<End>)>,
}

impl Model for Plain {
    type Op = Op;
    type Seen = Vec<(u8, End)>;
    type Real = (ReadbackRing<u8, Device>, Device, u8);

    fn ops() -> BoxedStrategy<Op> {
        prop_oneof![
            10 => (1..3u32, any::<bool>(), rarely()).prop_map(|(width, waits, fails)| Op::Request { width, waits, fails }),
            7 => (0..4usize, rarely()).prop_map(|(which, fails)| Op::Complete { which, fails }),
            1 => any::<bool>().prop_map(|releases_fail| Op::Lose { releases_fail }),
        ]
        .boxed()
    }

    fn expect(&mut self, op: &Op) -> Self::Seen {
        match *op {
            Op::Request { width, waits, fails } => {
                self.requests += 1;
                match (self.queue.len() == 4, waits, fails) {
                    (true, true, _) => {}
                    (true, false, _) => return vec![(self.requests, End::Dropped)],
                    (false, _, true) => return vec![(self.requests, End::Failed)],
                    (false, _, false) => self.queue.push((self.requests, width, None)),
                }
            }
            Op::Complete { which, fails } => {
                if let Some((tag, width, end)) =
                    self.queue.iter_mut().filter(|request| request.2.is_none()).nth(which)
                {
                    *end = Some(if fails { End::Failed } else { End::Pixels(*width, *tag) });
                }
            }
            Op::Lose { .. } => {
                for request in &mut self.queue {
                    request.2 = Some(End::Lost);
                }
            }
        }
        let ready = self.queue.iter().take_while(|request| request.2.is_some()).count();
        self.queue.drain(..ready).map(|(tag, _, end)| (tag, end.unwrap())).collect()
    }

    fn observe((ring, device, requests): &mut Self::Real, op: &Op) -> Self::Seen {
        let mut ended = Vec::new();
        let mut end = |tag, readout: Readout<'_>| ended.push((tag, end_of(&readout)));
        match *op {
            Op::Request { width, waits, fails } => {
                *requests += 1;
                device.failing = [fails, false];
                let size = Size::new(width, 1).unwrap();
                let policy = if waits { WhenFull::Wait } else { WhenFull::Drop };
                if let Requested::Ended(readout) =
                    ring.request(device, &(size, *requests), size, *requests, policy)
                {
                    end(*requests, readout);
                }
            }
            Op::Complete { which, fails } if which < device.copying.len() => {
                let (buffer, size, value) = device.copying.remove(which);
                let bytes = vec![value; 4 * size.area()];
                let result =
                    if fails { Err(Fault::new("injected")) } else { Ok(Pixels::new(&bytes, size).unwrap()) };
                assert!(ring.complete(&buffer, result.clone(), &mut end));
                assert!(!ring.complete(&buffer, result, &mut end), "a request ended twice");
            }
            Op::Complete { .. } => {}
            Op::Lose { releases_fail } => {
                let expected_errors = if releases_fail { device.live.len() } else { 0 };
                device.failing = [false, releases_fail];
                device.copying = Vec::new();
                assert_eq!((ring.abandon(device, &mut end).len(), device.live.len()), (expected_errors, 0));
            }
        }
        assert!(device.live.len() <= 4, "the ring is not bounded");
        ended
    }
}

#[test]
fn each_request_ends_once_and_in_order() {
    check::<Plain>();
}
