//! The error for an argument that makes no sense.

/// An argument that makes no sense. The call that returned it changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

/// An error with this message.
pub fn invalid(message: impl Into<String>) -> Invalid {
    Invalid(message.into())
}

/// Returns [`Invalid`], with a formatted message, unless the condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::invalid(format!($($message)+)).into());
        }
    };
}
