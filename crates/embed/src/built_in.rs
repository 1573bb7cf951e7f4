//! BERT-like models with mean pooling, in pure Rust.

use std::{path::PathBuf, sync::Arc};

use rten::{ModelOptions, NodeId, RunOptions, ThreadPool};
use rten_tensor::{NdTensor, prelude::*};
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};

use crate::{EmbedError, Embedder, MOST_TOKENS, Model, model::TOKENIZER};

type Error = Box<dyn std::error::Error + Send + Sync>;

thread_local! {
    /// One text is too little work to share out, so callers run texts side by side instead.
    static POOL: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

pub(crate) struct BuiltIn {
    network: rten::Model,
    tokenizer: Tokenizer,
    folder: PathBuf,
}

impl BuiltIn {
    pub fn load(model: &Model) -> Result<Self, EmbedError> {
        let load = || -> Result<Self, Error> {
            let weights = model.folder.join(&model.weights);
            Ok(Self {
                network: ModelOptions::with_all_ops().prepack_weights(true).load_file(weights)?,
                tokenizer: tokenizers::from_file(model.folder.join(TOKENIZER))?,
                folder: model.folder.clone(),
            })
        };
        load().map_err(|cause| EmbedError::broken(&model.folder, cause))
    }

    fn run(&self, text: &str) -> Result<Vec<f32>, Error> {
        let mut truncation = TruncationParams::default();
        truncation.max_length = MOST_TOKENS;
        let mut options = EncodeOptions::default();
        (options.padding, options.truncation) = (Override::Off, truncation.into());
        let encodings = self.tokenizer.encode(text, &options).wait()?;
        let ids = encodings.first().ok_or("the tokenizer gave nothing")?.ids();
        let row = |values: Vec<i32>| NdTensor::from_data([1, ids.len()], values);
        let inputs = [
            ("input_ids", row(ids.iter().map(|id| *id as i32).collect())),
            ("attention_mask", row(vec![1; ids.len()])),
            ("token_type_ids", row(vec![0; ids.len()])),
        ];
        let inputs = inputs
            .into_iter()
            .filter_map(|(name, row)| Some((self.network.find_node(name)?, row.into())));
        let output: NodeId = *self.network.output_ids().first().ok_or("it has no output")?;
        let options = RunOptions::default().with_thread_pool(Some(POOL.with(Arc::clone)));
        let [tokens] = self.network.run_n(inputs.collect(), [output], Some(options))?;

        let tokens: NdTensor<f32, 3> = tokens.try_into()?;
        let mut sum = vec![0.0; tokens.size(2)];
        for token in tokens.to_vec().chunks(sum.len().max(1)) {
            sum.iter_mut().zip(token).for_each(|(sum, value)| *sum += value);
        }
        Ok(sum)
    }
}

impl Embedder for BuiltIn {
    fn embed(&self, text: &str) -> Result<Vec<f32>, EmbedError> {
        self.run(text).map_err(|cause| EmbedError::broken(&self.folder, cause))
    }
}
