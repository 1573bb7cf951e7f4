use std::path::{Path, PathBuf};

use fastembed::{EmbeddingModel, TextEmbedding};

use crate::{EmbedError, Embedder, built_in::BuiltIn, fast::Fast};

/// all-MiniLM-L6-v2 in 8 bits, by sentence-transformers and converted by Xenova (Apache-2.0).
const DEFAULT: EmbeddingModel = EmbeddingModel::AllMiniLML6V2Q;

pub(crate) const TOKENIZER: &str = "tokenizer.json";
/// What fastembed reads besides.
pub(crate) const SETTINGS: [&str; 3] =
    ["config.json", "special_tokens_map.json", "tokenizer_config.json"];
const LOCAL_WEIGHTS: [&str; 4] =
    ["model.onnx", "onnx/model.onnx", "model_quantized.onnx", "onnx/model_quantized.onnx"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Engine {
    BuiltIn,
    /// With the path of ONNX Runtime's library, where the system would not find it.
    Fastembed(Option<PathBuf>),
}

#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) engine: Engine,
    pub(crate) folder: PathBuf,
    pub(crate) weights: String,
    /// Absent for a folder of the user's.
    pub(crate) published: Option<fastembed::ModelInfo<EmbeddingModel>>,
}

impl Model {
    /// One of fastembed's models by its name or repository, or else the default. Its files
    /// are kept under `cache`.
    pub fn named(engine: Engine, name: Option<&str>, cache: &Path) -> Result<Self, EmbedError> {
        let mut all = TextEmbedding::list_supported_models();
        all.sort_by_key(|info| format!("{:?}", info.model));
        let is_wanted = |info: &&fastembed::ModelInfo<_>| match name {
            Some(name) => {
                name.parse().as_ref() == Ok(&info.model)
                    || info.model_code.eq_ignore_ascii_case(name)
            }
            None => info.model == DEFAULT,
        };
        let Some(info) = all.iter().find(is_wanted) else {
            let known: Vec<String> = all.iter().map(|info| format!("{:?}", info.model)).collect();
            let name = name.unwrap_or_default().to_owned();
            return Err(EmbedError::UnknownModel { name, known: known.join(", ") });
        };
        let folder = cache.join(info.model_code.replace('/', "--"));
        Ok(Self { engine, folder, weights: info.model_file.clone(), published: Some(info.clone()) })
    }

    pub fn in_folder(engine: Engine, folder: &Path) -> Result<Self, EmbedError> {
        let weights = LOCAL_WEIGHTS.into_iter().find(|file| folder.join(file).is_file());
        let weights = weights.ok_or_else(|| EmbedError::NoModelIn(folder.to_owned()))?.to_owned();
        Ok(Self { engine, folder: folder.to_owned(), weights, published: None })
    }

    pub fn name(&self) -> String {
        let published = self.published.as_ref().map(|info| info.model_code.clone());
        published.unwrap_or_else(|| self.folder.display().to_string())
    }

    pub fn engine_name(&self) -> &'static str {
        if self.engine == Engine::BuiltIn { "built-in" } else { "fastembed" }
    }

    /// Differs whenever the vectors may.
    pub fn identity(&self) -> String {
        let file =
            self.folder.join(&self.weights).metadata().ok().filter(|_| self.published.is_none());
        let version = file.map(|file| (file.len(), file.modified().ok()));
        format!("{} {} {} {version:?}", self.engine_name(), self.name(), self.weights)
    }

    /// Whether loading it would first take a download.
    pub fn is_missing(&self) -> bool {
        !self.missing_files().is_empty()
    }

    pub fn load(&self) -> Result<Box<dyn Embedder>, EmbedError> {
        if self.is_missing() {
            return Err(EmbedError::NotDownloaded);
        }
        Ok(match &self.engine {
            Engine::BuiltIn => Box::new(BuiltIn::load(self)?),
            Engine::Fastembed(runtime) => Box::new(Fast::load(self, runtime.as_deref())?),
        })
    }

    pub(crate) fn is_default(&self) -> bool {
        self.published.as_ref().is_some_and(|info| info.model == DEFAULT)
    }

    pub(crate) fn missing_files(&self) -> Vec<&str> {
        let Some(info) = &self.published else { return Vec::new() };
        let mut files = vec![TOKENIZER, &self.weights];
        if self.engine != Engine::BuiltIn {
            files.extend(
                SETTINGS.into_iter().chain(info.additional_files.iter().map(String::as_str)),
            );
        }
        files.retain(|file| !self.folder.join(file).is_file());
        files
    }
}
