//! fastembed, on an ONNX Runtime that the user has installed.

use std::{
    env::{self, consts},
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use fastembed::{
    InitOptionsUserDefined, Pooling, TextEmbedding, TokenizerFiles, UserDefinedEmbeddingModel,
};

use crate::{
    EmbedError, Embedder, MOST_TOKENS, Model,
    model::{SETTINGS, TOKENIZER},
};

pub(crate) struct Fast {
    session: Mutex<TextEmbedding>,
    folder: PathBuf,
}

impl Fast {
    pub fn load(model: &Model, runtime: Option<&Path>) -> Result<Self, EmbedError> {
        // Left to find the library itself, fastembed panics when it is missing.
        let usual = || format!("{}onnxruntime{}", consts::DLL_PREFIX, consts::DLL_SUFFIX).into();
        let runtime =
            runtime.map(Into::into).or(env::var_os("ORT_DYLIB_PATH")).unwrap_or_else(usual);
        let runtime =
            ort::init_from(runtime).map_err(|cause| EmbedError::NoRuntime(cause.to_string()))?;
        let runtime = runtime
            .with_telemetry(false)
            .build()
            .map_err(|cause| EmbedError::NoRuntime(cause.to_string()))?;

        let read = |file: &str| {
            fs::read(model.folder.join(file)).map_err(EmbedError::file(model.folder.join(file)))
        };
        let [config, special_tokens, tokenizer_config] = SETTINGS.map(read);
        let tokenizer = TokenizerFiles {
            tokenizer_file: read(TOKENIZER)?,
            config_file: config?,
            special_tokens_map_file: special_tokens?,
            tokenizer_config_file: tokenizer_config?,
        };
        let mut files = UserDefinedEmbeddingModel::new(read(&model.weights)?, tokenizer);
        if let Some(info) = &model.published {
            files.pooling = TextEmbedding::get_default_pooling_method(&info.model);
            files.output_key = info.output_key.clone();
            for file in &info.additional_files {
                let name = file.rsplit('/').next().unwrap_or(file);
                files = files.with_external_initializer(name.to_owned(), read(file)?);
            }
        } else {
            // Where sentence-transformers notes how a model is pooled.
            let noted = read("1_Pooling/config.json").unwrap_or_default();
            let noted: serde_json::Value = serde_json::from_slice(&noted).unwrap_or_default();
            files.pooling = Some(if noted["pooling_mode_cls_token"] == true {
                Pooling::Cls
            } else {
                Pooling::Mean
            });
        }
        let options =
            InitOptionsUserDefined::new().with_environment(runtime).with_max_length(MOST_TOKENS);
        let session = TextEmbedding::try_new_from_user_defined(files, options)
            .map_err(|cause| EmbedError::broken(&model.folder, cause))?;
        Ok(Self { session: Mutex::new(session), folder: model.folder.clone() })
    }
}

impl Embedder for Fast {
    fn embed(&self, text: &str) -> Result<Vec<f32>, EmbedError> {
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        let vectors =
            session.embed([text], None).map_err(|cause| EmbedError::broken(&self.folder, cause))?;
        Ok(vectors.concat())
    }
}
