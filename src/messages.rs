//! Messages for the user. Unlike `eprintln!`, these do not panic if nobody can read them.

macro_rules! say {
    ($($message:tt)*) => {{
        use std::io::Write as _;
        _ = writeln!(std::io::stderr(), $($message)*);
    }};
}
