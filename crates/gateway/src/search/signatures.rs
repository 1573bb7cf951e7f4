//! The usual signatures of every tool, written once and kept beside the index.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use toolsift_search::Folder;
use toolsift_shape::{Rendered, Signature};

use super::{hits::LINE_TOKENS, passages::Form};
use crate::catalog::Catalog;

const FORMS: [Form; 2] = [Form::Brief(LINE_TOKENS), Form::Full];
const NUMBER: usize = size_of::<u64>();
/// Far more than the largest tool takes. A longer record is damage.
const LONGEST_RECORD: u64 = 64 << 20;

/// The file has where each record starts and where the last ends, then the records: each tool's
/// in the order of [`FORMS`]. A record is a checksum, the tokens, whether it is trimmed, and the
/// text. Only those of hits are read, so they cost a start neither time nor memory.
pub(crate) struct Signatures {
    folder: Folder,
    name: String,
    file: Mutex<Option<File>>,
    is_claimed: AtomicBool,
}

impl Signatures {
    /// `context` must cover all that signatures depend on and the folder's name does not.
    pub fn open(folder: Folder, context: &str) -> Self {
        // Another build may write them otherwise.
        let program = std::env::current_exe().and_then(fs::metadata).ok();
        let build = program.map(|file| (file.len(), file.modified().ok()));
        let digest = blake3::hash(format!("{build:?}{context}").as_bytes()).to_hex();
        let name = format!("{}.signatures", &digest[..32]);
        let file = File::open(folder.file(&name)).ok().into();
        Self { folder, name, file, is_claimed: false.into() }
    }

    /// Whether they are missing, and the caller is the first to hear of it.
    pub(super) fn claim(&self) -> bool {
        self.lock().is_none() && !self.is_claimed.swap(true, Relaxed)
    }

    /// Blocks while it writes them all. Where they cannot be kept, searches write their own.
    pub(super) fn save(&self, catalog: &Catalog) {
        let mut bytes = vec![0; NUMBER * (FORMS.len() * catalog.tools.len() + 1)];
        let mut starts = vec![bytes.len() as u64];
        for tool in &catalog.tools {
            let definition = catalog.shown(tool);
            let signature = Signature::new(&tool.name, &definition);
            for Rendered { text, tokens, trimmed } in FORMS.map(|form| form.of(&signature)) {
                let tokens = (tokens as u64).to_le_bytes();
                let body = [&tokens[..], &[trimmed.into()], text.as_bytes()].concat();
                bytes.extend(checksum(starts.len() - 1, &body).into_iter().chain(body));
                starts.push(bytes.len() as u64);
            }
        }
        bytes.splice(..NUMBER * starts.len(), starts.iter().flat_map(|start| start.to_le_bytes()));
        let saved = self.folder.save(&self.name, &bytes);
        *self.lock() = saved.inspect_err(|cause| tracing::debug!("no signatures: {cause}")).ok();
    }

    pub(super) fn get(&self, tool: usize, form: Form) -> Option<Rendered> {
        let record = FORMS.len() * tool + FORMS.iter().position(|kept| *kept == form)?;
        let mut file = self.lock();
        let rendered = read(file.as_mut()?, record);
        if rendered.is_none() {
            *file = None;
            let _ = fs::remove_file(self.folder.file(&self.name));
        }
        rendered
    }

    fn lock(&self) -> MutexGuard<'_, Option<File>> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Nothing, if it is damaged.
fn read(file: &mut File, record: usize) -> Option<Rendered> {
    let mut read_at = |start, bytes: &mut [u8]| -> io::Result<()> {
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(bytes)
    };
    let mut ends = [[0; NUMBER]; 2];
    read_at((NUMBER * record) as u64, ends.as_flattened_mut()).ok()?;
    let [start, end] = ends.map(u64::from_le_bytes);
    let length = end.checked_sub(start).filter(|length| *length <= LONGEST_RECORD)?;
    let mut bytes = vec![0; length as usize];
    read_at(start, &mut bytes).ok()?;
    let (_, body) =
        bytes.split_first_chunk().filter(|(sum, body)| **sum == checksum(record, body))?;
    let (tokens, rest) = body.split_first_chunk()?;
    let (trimmed, text) = rest.split_first()?;
    let (text, tokens) = (str::from_utf8(text).ok()?.to_owned(), u64::from_le_bytes(*tokens));
    Some(Rendered { text, tokens: tokens as usize, trimmed: *trimmed != 0 })
}

fn checksum(record: usize, body: &[u8]) -> [u8; blake3::OUT_LEN] {
    blake3::Hasher::new().update(body).update(&record.to_le_bytes()).finalize().into()
}
