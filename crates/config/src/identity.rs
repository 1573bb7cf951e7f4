//! Who a request over HTTP is from.

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    /// Whatever is stored for it is stored under this. Empty for the gateway's own token, whose
    /// holder is the user who runs it.
    pub name: String,
    /// Without one, it has all that the gateway has.
    pub profile: Option<String>,
}
