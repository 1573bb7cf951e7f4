use crate::StoreError;

/// The vector of each text that one model has embedded.
pub trait VectorCache: Send + Sync {
    fn get(&self, texts: &[&str]) -> Result<Vec<Option<Vec<u8>>>, StoreError>;

    fn put(&self, vectors: &[(&str, &[u8])]) -> Result<(), StoreError>;
}

pub(crate) fn key(model: &blake3::Hash, text: &str) -> Vec<u8> {
    blake3::keyed_hash(model.as_bytes(), text.as_bytes()).as_bytes()[..16].to_vec()
}
