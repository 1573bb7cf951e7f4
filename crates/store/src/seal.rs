//! AES-256-GCM, written as the Base64 of the nonce, the ciphertext and the tag.

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::{Engine, prelude::BASE64_STANDARD};

#[derive(Clone, Copy)]
pub struct Key(pub [u8; 32]);

impl Key {
    pub fn random() -> Option<Self> {
        let mut bytes = [0; 32];
        aws_lc_rs::rand::fill(&mut bytes).ok().map(|()| Self(bytes))
    }

    /// It opens only for the same `place`.
    pub fn seal(&self, place: &str, mut bytes: Vec<u8>) -> Option<String> {
        let nonce = self.cipher()?.seal_in_place_append_tag(Aad::from(place), &mut bytes).ok()?;
        Some(BASE64_STANDARD.encode([nonce.as_ref().as_slice(), &bytes].concat()))
    }

    pub fn open(&self, place: &str, sealed: &str) -> Option<Vec<u8>> {
        let mut bytes = BASE64_STANDARD.decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_at_mut_checked(NONCE_LEN)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        Some(self.cipher()?.open_in_place(nonce, Aad::from(place), rest).ok()?.to_vec())
    }

    fn cipher(&self) -> Option<RandomizedNonceKey> {
        RandomizedNonceKey::new(&AES_256_GCM, &self.0).ok()
    }
}
