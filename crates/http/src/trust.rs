//! The authorities that are trusted on top of the system's.

use std::{env, path::PathBuf, sync::LazyLock};

use reqwest::Certificate;
use rustls::{RootCertStore, pki_types::CertificateDer};
use rustls_native_certs::load_certs_from_paths;

const BUNDLES: [&str; 2] = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"];

type Roots = Vec<CertificateDer<'static>>;

static EXTRA: LazyLock<Roots> =
    LazyLock::new(|| usable(BUNDLES.into_iter().flat_map(bundle).chain(displaced())));

/// These and the system's, for TLS that is not HTTP.
pub fn roots() -> Roots {
    usable(rustls_native_certs::load_native_certs().certs.into_iter().chain(EXTRA.clone()))
}

pub(crate) fn extra_roots() -> Vec<Certificate> {
    EXTRA.iter().filter_map(|root| Certificate::from_der(root).ok()).collect()
}

/// One that cannot be parsed would fail the whole client.
fn usable(roots: impl Iterator<Item = CertificateDer<'static>>) -> Roots {
    roots.filter(|root| RootCertStore::empty().add(root.clone()).is_ok()).collect()
}

fn bundle(variable: &str) -> Vec<CertificateDer<'static>> {
    let Some(path) = env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
    else {
        return Vec::new();
    };
    let roots = path.is_file().then(|| load_certs_from_paths(Some(&path), None).certs);
    let roots = roots.unwrap_or_default();
    if roots.is_empty() {
        let path = path.display();
        tracing::warn!("{variable} is ignored: {path} is no readable file of PEM certificates");
    }
    roots
}

/// The system's own, which rustls drops here as soon as `SSL_CERT_FILE` is set.
#[cfg(all(unix, not(target_os = "macos")))]
fn displaced() -> Vec<CertificateDer<'static>> {
    if env::var_os("SSL_CERT_FILE").is_none() || env::var_os("SSL_CERT_DIR").is_some() {
        return Vec::new();
    }
    let folders = openssl_probe::candidate_cert_dirs();
    folders.flat_map(|folder| load_certs_from_paths(None, Some(folder)).certs).collect()
}

#[cfg(not(all(unix, not(target_os = "macos"))))]
fn displaced() -> Vec<CertificateDer<'static>> {
    Vec::new()
}
