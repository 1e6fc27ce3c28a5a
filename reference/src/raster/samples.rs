//! Where the samples of a multisampled pixel lie, and how they are resolved.

pub(crate) const MAX_SAMPLES: usize = 8;

// Vulkan's standard sample locations, in pixels from the centre.
pub(crate) const SAMPLES_X2: [[f32; 2]; 2] = [[0.25, 0.25], [-0.25, -0.25]];
pub(crate) const SAMPLES: [[f32; 2]; 4] =
    [[-0.125, -0.375], [0.375, -0.125], [-0.375, 0.125], [0.125, 0.375]];
pub(crate) const SAMPLES_X8: [[f32; 2]; 8] = [
    [0.0625, -0.1875],
    [-0.0625, 0.1875],
    [0.3125, 0.0625],
    [-0.1875, -0.3125],
    [-0.3125, 0.3125],
    [-0.4375, -0.0625],
    [0.1875, 0.4375],
    [0.4375, -0.4375],
];

/// Returns where one of a pixel's samples lies, from its centre.
#[inline(always)]
pub(crate) fn sample_offset(samples: u32, sample: usize) -> [f32; 2] {
    match samples {
        1 => [0.0; 2],
        2 => SAMPLES_X2[sample % 2],
        4 => SAMPLES[sample % 4],
        _ => SAMPLES_X8[sample % 8],
    }
}

/// Returns the mean of one pixel's samples, which are summed in order. It is of their channels, or of one channel in many pixels.
#[inline(always)]
pub(crate) fn resolve<const N: usize>(samples: usize, mut sample: impl FnMut(usize) -> [f32; N]) -> [f32; N] {
    let mut sums = sample(0);
    for index in 1..samples {
        for (sum, value) in sums.iter_mut().zip(sample(index)) {
            *sum += value;
        }
    }
    // The count is a power of two, so this is the exact quotient.
    let share = 1.0 / samples as f32;
    for sum in &mut sums {
        *sum *= share;
    }
    sums
}
