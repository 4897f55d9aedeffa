//! Making and hashing secrets and passwords.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use backroom_model::{Error, Result};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

/// 256 random bits, behind a prefix that lets people and scanners tell what they are.
pub(crate) fn generate(prefix: &str) -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(format!("{prefix}_{}", BASE64_URL_SAFE_NO_PAD.encode(bytes)))
}

/// A generated secret cannot be guessed, so a quick hash is enough.
pub(crate) fn hash(secret: &str) -> Vec<u8> {
    Sha256::digest(secret).to_vec()
}

pub(crate) async fn hash_password(password: String) -> Result<String> {
    let hash = slowly(move || Argon2::default().hash_password(password.as_bytes())).await?;
    hash.map(|hash| hash.to_string()).map_err(Error::internal)
}

/// With no `hash` it takes as long and says no, so the time does not tell which users exist.
pub(crate) async fn verify_password(password: String, hash: Option<String>) -> Result<bool> {
    let Some(hash) = hash else { return hash_password(password).await.map(|_| false) };
    let hash = PasswordHash::new(&hash).map_err(Error::internal)?;
    slowly(move || Argon2::default().verify_password(password.as_bytes(), &hash).is_ok()).await
}

/// Each hash takes 19 MiB and a core, so they are made one at a time.
async fn slowly<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    static TURN: Semaphore = Semaphore::const_new(1);
    let turn = TURN.acquire().await.map_err(Error::internal)?;
    tokio::task::spawn_blocking(move || (work(), turn).0).await.map_err(Error::internal)
}
