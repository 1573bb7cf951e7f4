//! The characters of a tool's name. Rules that import writes must agree with the gateway here.

/// How a server's key opens the names of its tools.
pub fn safe_name(key: &str) -> String {
    key.replace(|c| !is_safe(c), "-")
}

pub fn is_safe(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}
