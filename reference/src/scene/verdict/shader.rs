//! Shading functions of the user's, written over intervals.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::number::{self, Tightest};

/// Every number from one end to the other. An operation gives every result that its operands could.
///
/// An end that is not exact is rounded outward. A result that could be NaN runs from −∞ to ∞.
///
/// ```
/// use viewproof_reference::verdict::Interval;
///
/// let light = Interval::new(-0.5, 1.0).max(0.0) * 0.5 + 0.25;
/// assert_eq!((light.low(), light.high()), (0.25, 0.75));
/// ```
#[derive(Clone, Copy, PartialEq)]
#[doc(alias = "range")]
pub struct Interval(number::Interval<f32, Tightest>);

impl std::fmt::Debug for Interval {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Interval").field("low", &self.low()).field("high", &self.high()).finish()
    }
}

impl From<f32> for Interval {
    fn from(value: f32) -> Self {
        Self::new(value, value)
    }
}

impl Interval {
    /// From one end to the other, in either order. With a NaN it holds every number.
    pub fn new(a: f32, b: f32) -> Self {
        let [low, high] =
            if a.is_nan() || b.is_nan() { [f32::NEG_INFINITY, f32::INFINITY] } else { [a.min(b), a.max(b)] };
        Self(number::Interval::new(low, high))
    }

    /// The least value.
    pub fn low(self) -> f32 {
        self.0.low
    }

    /// The greatest value.
    pub fn high(self) -> f32 {
        self.0.high
    }

    /// Applies a function that only rises or only falls, such as a power, a root or a step. It rounds as that does.
    #[must_use]
    pub fn monotone(self, function: impl Fn(f32) -> f32) -> Self {
        Self::new(function(self.low()), function(self.high()))
    }

    /// The greater of two.
    #[must_use]
    pub fn max(self, other: impl Into<Self>) -> Self {
        Self(self.0.max(other.into().0))
    }

    /// The lesser of two.
    #[must_use]
    pub fn min(self, other: impl Into<Self>) -> Self {
        Self(self.0.min(other.into().0))
    }

    /// The magnitude.
    #[must_use]
    pub fn abs(self) -> Self {
        self.max(-self).max(0.0)
    }

    /// The square, which is never negative, as a product with itself could be.
    #[must_use]
    pub fn square(self) -> Self {
        (self.abs() * self.abs()).max(0.0)
    }

    /// The square root of the part that is not negative.
    #[must_use]
    pub fn sqrt(self) -> Self {
        Self(self.max(0.0).0.sqrt())
    }

    /// The dot product of two vectors that both vary.
    pub fn dot_of(a: [Self; 3], b: [Self; 3]) -> Self {
        a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    }

    /// The vector at a length of 1.
    pub fn normalize(vector: [Self; 3]) -> [Self; 3] {
        let length = (vector[0].square() + vector[1].square() + vector[2].square()).sqrt();
        vector.map(|component| (component / length).max(-1.0).min(1.0))
    }

    /// The dot product with a constant vector.
    pub fn dot(vector: [Self; 3], constant: [f32; 3]) -> Self {
        vector[0] * constant[0] + vector[1] * constant[1] + vector[2] * constant[2]
    }
}

impl Neg for Interval {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<T: Into<Self>> $name<T> for Interval {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                Self(self.0.$method(other.into().0))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

/// What a device may see at one pixel of one triangle.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Fragment<'a> {
    /// The model's name.
    pub model: &'a str,
    /// The material's colour: linear, with straight alpha.
    pub material_color: [f32; 4],
    /// The pixel's column and row, from the top left. Its centre lies half a pixel further on.
    pub pixel: [u32; 2],
    /// The point on the surface, in world space.
    pub position: [Interval; 3],
    /// The camera's place, in world space.
    pub eye: [f32; 3],
    /// In world space, of length 1, on the side that is seen.
    pub normal: [Interval; 3],
    /// The base texture's coordinates.
    pub uv: [Interval; 2],
    /// Linear, with straight alpha.
    pub vertex_color: [Interval; 4],
    /// The filtered base texture in linear light, or white if there is none.
    pub texture: [Interval; 4],
}

/// Gives a fragment's linear colour, with straight alpha. The material still decides whether it blends.
pub type Shader<'a> = dyn Fn(&Fragment<'_>) -> [Interval; 4] + Sync + 'a;
