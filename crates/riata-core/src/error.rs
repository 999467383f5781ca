//! What can go wrong.

/// Why a question has no answer. Each message names the cause and what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Error {
    /// The data cannot be used as given.
    #[error("{0}")]
    Data(String),
    /// The settings are out of range, or do not suit the model.
    #[error("{0}")]
    Model(String),
    /// A solver missed its tolerance.
    #[error("{0}")]
    Convergence(String),
    /// The observer asked for the work to stop.
    #[error("interrupted")]
    Interrupted,
}

/// A result whose error is riata's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns the given kind of error unless the condition holds. A NaN fails every comparison, and so is refused.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
