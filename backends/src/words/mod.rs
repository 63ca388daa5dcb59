//! What the narrow machines share.

pub(crate) struct Helper {
    pub name: &'static str,
}
