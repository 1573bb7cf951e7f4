//! The keys of sealed logins. A keychain may never answer, so each use has a deadline.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use keyring::Entry;
use tokio::{sync::oneshot, time::timeout};
use toolsift_store::Key;

use crate::LoginError;

const SERVICE: &str = "toolsift";
const UNATTENDED: Duration = Duration::from_secs(5);
/// Long enough to type a password.
const ATTENDED: Duration = Duration::from_secs(120);

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Reads a key without ever showing a prompt.
pub(crate) async fn key(account: &str) -> Result<Option<Key>, LoginError> {
    run(account, UNATTENDED, |account| without_prompts(account, || read(&entry(account)?))).await
}

/// May ask the user to unlock the keychain.
pub(crate) async fn key_or_new(account: &str) -> Result<Key, LoginError> {
    run(account, ATTENDED, |account| {
        let entry = entry(account)?;
        if let Some(key) = read(&entry)? {
            return Ok(key);
        }
        let key = Key::random().ok_or("the system gives no random numbers")?;
        entry.set_password(&BASE64_STANDARD.encode(key.0))?;
        Ok(key)
    })
    .await
}

pub(crate) async fn forget(account: &str) -> Result<(), LoginError> {
    run(account, UNATTENDED, |account| {
        without_prompts(account, || match entry(account)?.delete_credential() {
            Err(keyring::Error::NoEntry) => Ok(()),
            outcome => Ok(outcome?),
        })
    })
    .await
}

fn entry(account: &str) -> Result<Entry, Failure> {
    Entry::store_status().as_ref().map_err(ToString::to_string)?;
    Ok(Entry::new(SERVICE, account)?)
}

fn read(entry: &Entry) -> Result<Option<Key>, Failure> {
    let text = match entry.get_password() {
        Err(keyring::Error::NoEntry) => return Ok(None),
        outcome => outcome?,
    };
    Ok(BASE64_STANDARD.decode(text).ok().and_then(|bytes| bytes.try_into().ok()).map(Key))
}

async fn run<T: Send + 'static>(
    account: &str,
    limit: Duration,
    work: fn(&str) -> Result<T, Failure>,
) -> Result<T, LoginError> {
    let (account, (sender, outcome)) = (account.to_owned(), oneshot::channel());
    // Its own thread, since one that is stuck cannot be taken back.
    std::thread::spawn(move || drop(sender.send(work(&account))));
    match timeout(limit, outcome).await {
        Ok(Ok(outcome)) => outcome.map_err(|cause| LoginError::Keychain(cause.to_string())),
        _ => Err(LoginError::Keychain("it does not answer".to_owned())),
    }
}

/// `keyring` would ask to unlock, so look first.
#[cfg(all(unix, not(target_os = "macos")))]
fn without_prompts<T>(
    account: &str,
    work: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    use secret_service::{EncryptionType, blocking::SecretService};
    let service = SecretService::connect(EncryptionType::Plain)?;
    let found = service.search_items([("service", SERVICE), ("username", account)].into())?;
    if found.locked.is_empty() { work() } else { Err("it is locked".into()) }
}

#[cfg(target_os = "macos")]
fn without_prompts<T>(_: &str, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    // The switch is the whole process's, and the guard turns it back on.
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    let _quiet = security_framework::os::macos::keychain::SecKeychain::disable_user_interaction()?;
    work()
}

/// The Credential Manager has no prompts.
#[cfg(windows)]
fn without_prompts<T>(_: &str, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    work()
}
