//! Fetching a model's files. One gets its name only when it is whole and checked.

use std::{fs, io::Write, time::Duration};

use sha2::{Digest, Sha256};

use crate::{EmbedError, Model};

const HUB: &str = "https://huggingface.co";
const LARGEST_FILE: u64 = 4 << 30;

/// The default model's files.
const PINNED: [(&str, &str); 5] = [
    (
        "onnx/model_quantized.onnx",
        "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    ),
    ("tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    ("config.json", "7135149f7cffa1a573466c6e4d8423ed73b62fd2332c575bf738a0d033f70df7"),
    ("special_tokens_map.json", "b6d346be366a7d1d48332dbc9fdf3bf8960b5d879522b7799ddba59e76237ee3"),
    ("tokenizer_config.json", "9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3"),
];

impl Model {
    /// Fetches what is missing from `mirror`, or else from Hugging Face. `progress` hears
    /// the bytes so far.
    pub async fn download(
        &self,
        mirror: Option<&str>,
        mut progress: impl FnMut(u64),
    ) -> Result<(), EmbedError> {
        let mut total = 0;
        for file in self.missing_files() {
            let failed = |cause: String| EmbedError::Download {
                repository: self.name(),
                file: file.to_owned(),
                cause,
            };
            let broke = |error| failed(toolsift_http::cause(&error));
            let hub = mirror.unwrap_or(HUB).trim_end_matches('/');
            let client = toolsift_http::builder(hub)
                .connect_timeout(Duration::from_secs(10))
                .read_timeout(Duration::from_secs(60));
            let request = client
                .build()
                .map_err(broke)?
                .get(format!("{hub}/{}/resolve/main/{file}", self.name()));
            let mut response =
                request.send().await.and_then(|r| r.error_for_status()).map_err(broke)?;

            let path = self.folder.join(file);
            fs::create_dir_all(path.parent().unwrap_or(&path)).map_err(EmbedError::file(&path))?;
            let mut draft =
                tempfile::NamedTempFile::new_in(&self.folder).map_err(EmbedError::file(&path))?;
            let (mut hasher, before) = (Sha256::new(), total);
            while let Some(chunk) = response.chunk().await.map_err(broke)? {
                total += chunk.len() as u64;
                if total - before > LARGEST_FILE {
                    return Err(failed(format!("it is over {} GiB", LARGEST_FILE >> 30)));
                }
                hasher.update(&chunk);
                draft.write_all(&chunk).map_err(EmbedError::file(&path))?;
                progress(total);
            }
            if !self.is_genuine(file, hasher) {
                return Err(EmbedError::Checksum(file.to_owned()));
            }
            let kept = draft.as_file().sync_all().and_then(|()| Ok(draft.persist(&path)?));
            kept.map_err(EmbedError::file(path))?;
        }
        Ok(())
    }

    /// Deletes the files that no longer have their pinned checksum.
    pub fn discard_damaged(&self) {
        for (file, _) in PINNED.iter().filter(|_| self.is_default()) {
            let path = self.folder.join(file);
            if fs::read(&path)
                .is_ok_and(|bytes| !self.is_genuine(file, Sha256::new_with_prefix(bytes)))
            {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn is_genuine(&self, file: &str, content: Sha256) -> bool {
        let digest: String = content.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        !self.is_default() || PINNED.contains(&(file, &digest))
    }
}
