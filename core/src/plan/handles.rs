//! Names for what lives on a backend. No number is used twice, so a stale handle can never name something new.

use std::fmt;

macro_rules! handles {
    ($($variant:ident($id:ident) $noun:literal,)*) => {
        $(
            #[doc = concat!("Names one ", $noun, " on a backend.")]
            #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
            pub struct $id(pub(super) u64);

            impl fmt::Display for $id {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    write!(f, concat!($noun, " {}"), self.0)
                }
            }

            impl From<$id> for Handle {
                fn from(id: $id) -> Self {
                    Self::$variant(id)
                }
            }
        )*

        /// Any handle.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Handle {
            $(#[doc = concat!("One ", $noun, ".")] $variant($id),)*
        }

        impl fmt::Display for Handle {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant(id) => id.fmt(f),)*
                }
            }
        }
    };
}

handles! {
    Mesh(MeshId) "mesh",
    Texture(TextureId) "texture",
    Image(ImageId) "image",
    Buffer(BufferId) "buffer",
    Readback(ReadbackId) "readback",
    Program(ProgramId) "program",
}

/// A plan's place among those of one engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Submission(pub(super) u64);
