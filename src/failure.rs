//! How a command fails: the message, and the exit status.

/// Why a command did not succeed.
#[derive(Debug)]
pub enum Failure {
    /// A wrong call.
    Usage(String),
    /// A fault in the input, or a tool that failed.
    Fault(String),
    /// Any message has been printed already; this is the exit status.
    Status(u8),
}

impl Failure {
    pub(crate) fn message(&self) -> Option<&str> {
        if let Failure::Usage(message) | Failure::Fault(message) = self { Some(message) } else { None }
    }

    /// Prints the message, and gives the exit status.
    pub(crate) fn report(&self) -> u8 {
        if let Some(message) = self.message() {
            say!("weir: error: {message}");
        }
        match *self {
            Failure::Usage(_) => 2,
            Failure::Fault(_) => 1,
            Failure::Status(status) => status,
        }
    }
}
