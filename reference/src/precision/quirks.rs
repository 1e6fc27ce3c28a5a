//! The one table of drivers' quirks: what each does, and which drivers have it.
//!
//! A new quirk is a row here. The error term that it widens asks [`Profile::has`](super::Profile::has) for it.

use super::maker::Maker::{Llvmpipe, Nvidia, SwiftShader};
use super::maker::{Api, Maker};

/// What the table knows of a driver.
#[derive(Clone, Copy)]
pub(super) struct Driver {
    maker: Maker,
    is_opengl: bool,
    /// The major version of Mesa, if it is Mesa's and says so.
    mesa_version: Option<u32>,
}

/// Each row is a variant of [`Quirk`], and the test for a driver that has it.
macro_rules! quirks {
    ($($(#[doc = $doc:literal])+ $name:ident: $applies:expr,)+) => {
        /// A way in which a driver breaks the rules. Each has a test that fails once the driver no longer needs it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Quirk {
            $($(#[doc = $doc])+ $name,)+
        }

        const TABLE: &[(Quirk, fn(Driver) -> bool)] = &[$((Quirk::$name, $applies)),+];
    };
}

quirks! {
    /// It snaps a triangle's corners before it clips, and interpolates from those. On a floor that runs
    /// behind the eye, a subpixel at a far corner is many pixels near by.
    SnapsBeforeClipping: |driver| driver.is(SwiftShader),
    /// For the nearest texel it keeps a wrapped coordinate in 16 bits, whatever the texture's size.
    SixteenBitCoordinates: |driver| driver.is(SwiftShader),
    /// With MSAA, it takes each sample's depth from the other side of the pixel's centre, left for right.
    MirrorsSampleDepth: |driver| driver.is(SwiftShader),
    /// With MSAA, its scissor cuts through the centres of pixels, and not between them.
    ScissorsThroughCenters: |driver| driver.is_llvmpipe_before(26),
    /// The same, for lines.
    ScissorsLinesThroughCenters: |driver| driver.is(Llvmpipe),
    /// A helper invocation leaves a loop as soon as all other invocations have.
    StrandsHelpers: |driver| driver.is_llvmpipe_since(26),
    /// With an anisotropic sampler, it filters over the quad's footprint even for a gather, or a level or gradients
    /// that are given, and may ignore a bias and the sampler's clamp.
    AlwaysAnisotropic: |driver| driver.is(Llvmpipe),
    /// With MSAA, it corrects all varyings for perspective at one point, though they are interpolated at several.
    SharesOneW: |driver| driver.is_llvmpipe_before(26),
    /// With MSAA, a shader that runs for each sample gets its varyings with the perspective of another place.
    MisplacesSampleVaryings: |driver| driver.is(SwiftShader) || driver.is_llvmpipe_before(26) && !driver.is_opengl,
    /// In a compute shader, it reads cubes and compressed textures wrong.
    MisreadsInCompute: |driver| driver.is(SwiftShader),
    /// A NaN that is stored to an `f16` texel sets bits of the next channel.
    SpillsHalfNans: |driver| driver.is(SwiftShader),
    /// It clamps a shader's `frag_depth` to 0 and 1, and not to the viewport's range of depths.
    LeavesFragDepthUnclamped: |driver| driver.is(Llvmpipe) || driver.is(SwiftShader),
    /// With MSAA, it may leave out a line's first row or column of pixels, if that is the last of one of its blocks.
    CropsMultisampledLines: |driver| driver.is(Llvmpipe),
    /// It loses parts of a line that has an end behind the eye.
    BreaksLinesBehindTheEye: |driver| driver.is(SwiftShader),
    /// It loses parts of a line that reaches the eye's plane before a depth plane cuts it.
    BreaksLinesAtTheEye: |driver| driver.is(SwiftShader) || driver.is_llvmpipe_since(26),
    /// It resolves samples only within the last scissor of the pass. The fault is in wgpu's OpenGL backend.
    ScissorsResolves: |driver| driver.is_opengl,
    /// A flat varying comes from a primitive's last vertex. wgpu's OpenGL backend leaves that convention as it is.
    ProvokesWithLastVertex: |driver| driver.is_opengl,
    /// It drops the fractions of a viewport's corner and size. wgpu's OpenGL backend passes those on as integers.
    TruncatesViewports: |driver| driver.is_opengl,
    /// A filter rounds each texel's weight to the subtexel bits, and not only the fractions whose product that is.
    RoundsEachWeight: |driver| driver.is(Nvidia),
    /// A filter cuts decoded sRGB texels to the 8 leading bits of the brightest.
    TruncatesSrgbTexels: |driver| driver.is(Nvidia),
    /// A filter takes the least level of a signed texel as under −1, and clamps only its result.
    ClampsSnormLate: |driver| driver.is(Nvidia) || driver.is(SwiftShader),
}

impl Driver {
    /// `driver_info` is wgpu's, such as `Mesa 22.3.6 (LLVM 15.0.6)`.
    pub fn new(maker: Maker, api: Option<Api>, driver_info: &str) -> Self {
        let version = driver_info.split_once("Mesa ").and_then(|(_, version)| version.split('.').next());
        Self {
            maker,
            is_opengl: api == Some(Api::OpenGl),
            mesa_version: version.and_then(|major| major.parse().ok()),
        }
    }

    /// Of which only the maker is known.
    pub fn of(maker: Maker) -> Self {
        Self::new(maker, None, "")
    }

    pub fn quirks(self) -> Vec<Quirk> {
        TABLE.iter().filter(|(_, applies)| applies(self)).map(|&(quirk, _)| quirk).collect()
    }

    fn is(self, maker: Maker) -> bool {
        self.maker == maker
    }

    fn is_llvmpipe_before(self, major: u32) -> bool {
        self.is(Llvmpipe) && self.mesa_version.is_some_and(|version| version < major)
    }

    fn is_llvmpipe_since(self, major: u32) -> bool {
        self.is(Llvmpipe) && self.mesa_version.is_some_and(|version| version >= major)
    }
}
