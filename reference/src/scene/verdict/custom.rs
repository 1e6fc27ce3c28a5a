//! Bounds on a scene's own WGSL, for any input within its range.

use rayon::prelude::*;
use viewproof_core::Size;
use viewproof_core::backend::BackendError;
use viewproof_core::plan::EffectRecord;

use crate::number::Interval;
use crate::precision::Profile;
use crate::scene::image::Input;
use crate::scene::shading::custom::CustomProgram;
use crate::webgpu::shader::{BoundShader, LANES, LaneMask, Signal};
use crate::webgpu::verdict::interpreter::{Bound, BoundedWave, Reach, Uniforms};

/// The colours of a picture, in strips of two rows, each as its quads in turn.
pub(super) struct CustomBounds(Vec<Vec<[Interval<f32>; 4]>>);

impl CustomBounds {
    pub fn new(
        program: &CustomProgram,
        record: &EffectRecord,
        input: Input<'_>,
        size: Size,
        profile: &Profile,
    ) -> Result<Self, BackendError> {
        let bind = |end: &crate::scene::image::StoredImage| {
            let groups = CustomProgram::resources(record, &end.color).map_err(BackendError::refused)?;
            Ok::<_, BackendError>(BoundShader::new(program.linear.clone(), |place| {
                groups[place.group as usize].clone()
            }))
        };
        let [least, most] = input.colors()?;
        let bound = bind(least)?;
        let upper = (!std::ptr::eq(least, most)).then(|| bind(most)).transpose()?;
        let reach = || Reach { bound: &bound, upper: upper.as_ref(), profile, writes: None };
        let shader = &program.linear;
        let uniforms = Uniforms::new(&mut reach());
        let strip = |strip: u32| {
            let mut wave = BoundedWave::<Bound>::new();
            let mut colors = Vec::new();
            wave.bind(&reach(), &uniforms);
            for left in (0..size.width() as usize).step_by(LANES / 2) {
                wave.start(LaneMask::MAX, 0, 0);
                for (port, lane) in
                    shader.inputs.iter().flat_map(|port| (0..LANES).map(move |lane| (port, lane)))
                {
                    let pixel = [left + lane / 4 * 2 + lane % 2, 2 * strip as usize + lane / 2 % 2];
                    let word = match (port.signal, port.component as usize) {
                        (Signal::Position, axis @ 0..2) => (pixel[axis] as f32 + 0.5).to_bits(),
                        // The shift from the target to the source.
                        _ => 0,
                    };
                    wave.set(port.register, lane, Bound::exact(word));
                }
                wave.run(&mut reach());
                colors.extend((0..LANES).map(|lane| {
                    [0, 1, 2, 3].map(|c| {
                        let range = wave
                            .get(shader.outputs[c].register, lane)
                            .floats()
                            .filter(|_| !wave.is_discarded(lane).may_hold());
                        range.map_or(Interval::new(0.0, 1.0), |range| {
                            Interval::new(range.low.clamp(0.0, 1.0), range.high.clamp(0.0, 1.0))
                        })
                    })
                }));
            }
            colors
        };
        Ok(Self((0..size.height().div_ceil(2)).into_par_iter().map(strip).collect()))
    }

    pub fn at(&self, pixel: [i32; 2]) -> [Interval<f32>; 4] {
        let [x, y] = pixel.map(|axis| axis as usize);
        self.0[y / 2][x / 2 * 4 + y % 2 * 2 + x % 2]
    }
}
