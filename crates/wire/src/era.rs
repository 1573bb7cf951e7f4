use rmcp::model::ProtocolVersion;

/// The first revision of the modern era.
pub const MODERN: ProtocolVersion = ProtocolVersion::V_2026_07_28;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Era {
    /// Opens with `initialize`.
    #[default]
    Legacy,
    /// Stateless: each request says which revision it speaks.
    Modern,
}

impl Era {
    /// Revisions are dates, so they compare as text.
    pub fn of(revision: &str) -> Self {
        if revision >= MODERN.as_str() { Self::Modern } else { Self::Legacy }
    }
}
