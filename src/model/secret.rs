//! Random secrets, digests and signatures, all as unpadded base64url text.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::model::Time;

pub fn random_bytes() -> [u8; 32] {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the operating system provides randomness");
    bytes
}

pub fn random() -> String {
    encode(random_bytes())
}

/// The secret or digest that `text` begins with, whatever punctuation or words come after it.
pub fn at_start_of(text: &str) -> &str {
    /// Of 32 bytes.
    const LENGTH: usize = 43;
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    &text[..text.bytes().take(LENGTH).take_while(is_digit).count()]
}

/// A short unique id such as `op_3f9c0a51d27b48e6`.
pub fn new_id(prefix: &str) -> String {
    let number = getrandom::u64().expect("the operating system provides randomness");
    format!("{prefix}_{number:016x}")
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    encode(Sha256::digest(bytes))
}

pub fn hmac(key: &[u8], message: &str) -> [u8; 32] {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.update(message.as_bytes());
    mac.finalize().into_bytes().into()
}

pub fn sign(key: &str, message: &str) -> String {
    encode(hmac(key.as_bytes(), message))
}

/// Compares in constant time.
pub fn same(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

pub fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text).ok()
}

/// Signs a value, which stays readable, for one purpose and until a time.
pub fn seal(key: &str, purpose: &str, value: &impl Serialize, expires_at: Time) -> String {
    let body = encode(serde_json::json!([value, expires_at.0]).to_string());
    let signature = sign(key, &format!("{purpose} {body}"));
    format!("{body}.{signature}")
}

pub fn unseal<T: DeserializeOwned>(key: &str, purpose: &str, sealed: &str) -> Option<T> {
    let (body, signature) = sealed.split_once('.')?;
    let expected = sign(key, &format!("{purpose} {body}"));
    if !same(signature, &expected) {
        return None;
    }
    let (value, expires_at): (T, i64) = serde_json::from_slice(&decode(body)?).ok()?;
    (expires_at > Time::now().0).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seal_opens_only_with_its_key_for_its_purpose_and_in_its_life() {
        let sealed = |life| seal("key", "frame", &7, Time(Time::now().0 + life));
        assert_eq!(unseal("key", "frame", &sealed(60_000)), Some(7));
        assert_eq!(unseal::<i32>("other", "frame", &sealed(60_000)), None);
        assert_eq!(unseal::<i32>("key", "link", &sealed(60_000)), None);
        assert_eq!(unseal::<i32>("key", "frame", &sealed(-1)), None);
        let valid = sealed(3_600_000);
        crate::testing::fuzz::damaged(&[&valid], |damaged| {
            assert_eq!(
                unseal::<i32>("key", "frame", damaged).is_some(),
                damaged == valid
            )
        });
    }
}
