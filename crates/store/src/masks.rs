use std::collections::HashMap;

use crate::StoreError;

/// The values that placeholders stand for.
pub trait Masks: Send + Sync {
    /// Placeholders are made with it, so that none can be made from a guess at its value.
    fn key(&self) -> &[u8; 32];

    fn put(&self, values: &HashMap<String, String>) -> Result<(), StoreError>;

    fn get(&self, placeholder: &str) -> Result<Option<String>, StoreError>;
}
