//! OAuth logins that gateways share.
//!
//! An [`Account`] is one config entry at one URL. [`Account::sign_in`] takes a person through
//! the browser; nothing else here ever asks anything of them. A gateway only takes
//! [`Account::token`], and has it [renewed](Account::renew) when the server refuses it.
//!
//! A login is one private file, replaced atomically under a lock. With a keychain, the file is
//! encrypted and the keychain holds its key. So a refresh never has to write to a keychain,
//! which may have locked meanwhile, and no token is too long for one. Replicas keep their
//! logins in the store instead.

mod account;
mod callback;
mod error;
mod file;
mod keychain;
mod network;
mod oauth;
mod scopes;
mod sign_in;
mod vault;

pub use account::Account;
pub use error::LoginError;
pub use sign_in::{SignIn, SignInOptions};
pub use vault::Protection;
