//! Signing a request as the Standard Webhooks specification does, so that its libraries can verify it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::Failure;

/// The value of the `webhook-signature` header.
pub(super) fn sign(secret: &str, id: &str, timestamp: u64, body: &str) -> Result<String, Failure> {
    let key = match secret.strip_prefix("whsec_") {
        Some(encoded) => BASE64_STANDARD
            .decode(encoded)
            .map_err(|_| Failure::new("the signing secret starts with whsec_, but the rest is not base64"))?,
        None => secret.as_bytes().to_vec(),
    };
    let mut mac = Hmac::<Sha256>::new_from_slice(&key).map_err(|cause| Failure::new(cause.to_string()))?;
    mac.update(format!("{id}.{timestamp}.").as_bytes());
    mac.update(body.as_bytes());
    Ok(format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())))
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_openssl() {
        // printf 'a-1-0.1700000000.{"n":1}' | openssl dgst -sha256 -hmac sesame -binary | base64
        for secret in ["sesame", "whsec_c2VzYW1l"] {
            let signature = super::sign(secret, "a-1-0", 1_700_000_000, r#"{"n":1}"#).unwrap();
            assert_eq!(signature, "v1,ftDXzOQx6z/vTNQzTdih4jC/3uoii3j5aUa4GbnWt+w=");
        }
    }
}
