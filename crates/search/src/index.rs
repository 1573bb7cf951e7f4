use std::{path::Path, sync::Arc};

use tantivy::{
    Directory, DocSet, InvertedIndexReader, SegmentReader, TERMINATED, TantivyDocument, Term,
    directory::{MmapDirectory, RamDirectory},
    fieldnorm::FieldNormReader,
    postings::Postings,
    schema::{self, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
};

use crate::{folders, names::name_key, terms::terms_with_compounds};

/// Part of every index folder's name. Change it with the fields or the terms.
const FORMAT: &str = "v1";
const WRITER_MEMORY: usize = 4 << 20;

/// The searchable text of one tool.
#[derive(Debug, Clone, Default)]
pub struct Document {
    /// The name that the model calls it by.
    pub full_name: String,
    /// The name that its server gave it.
    pub name: String,
    /// The server's name, and the user's description of it.
    pub server: String,
    pub description: String,
    pub parameters: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    Name,
    Server,
    Description,
    Parameters,
    /// Whole names, not split.
    Exact,
}

impl Field {
    const ALL: [Self; 5] =
        [Self::Name, Self::Server, Self::Description, Self::Parameters, Self::Exact];

    fn id(self) -> schema::Field {
        schema::Field::from_field_id(self as u32)
    }

    fn terms(self, document: &Document) -> Vec<String> {
        match self {
            Self::Name => terms_with_compounds(&document.name),
            Self::Server => terms_with_compounds(&document.server),
            Self::Description => terms_with_compounds(&document.description),
            Self::Parameters => terms_with_compounds(&document.parameters),
            Self::Exact => vec![name_key(&document.name), name_key(&document.full_name)],
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the search index cannot be built: {0}")]
pub struct IndexError(#[from] tantivy::TantivyError);

/// An immutable index. A tool is known by its position among the documents it was built from.
pub struct Index {
    /// In the order of [`Field::ALL`]; empty when there are no documents.
    fields: Vec<FieldReader>,
    len: usize,
}

struct FieldReader {
    postings: Arc<InvertedIndexReader>,
    lengths: FieldNormReader,
    average_length: f32,
}

impl Index {
    /// Maps the index named `digest` under `root`, building it first if no process has.
    /// Where nothing can be written, the index lives in memory.
    pub fn shared(
        root: &Path,
        digest: &str,
        documents: impl Fn() -> Vec<Document>,
    ) -> Result<Self, IndexError> {
        let folder = root.join(format!("{FORMAT}-{digest}"));
        let open = || {
            let index = tantivy::Index::open_in_dir(&folder)?;
            folders::mark_used(&folder);
            Self::read(&index)
        };
        let build = |draft: &Path| write(MmapDirectory::open(draft)?, &documents()).map(drop);
        open().or_else(|_| folders::publish(&folder, build).and_then(|()| open())).or_else(
            |cause| {
                tracing::warn!("cannot keep the search index in {}: {cause}", root.display());
                Self::in_memory(&documents())
            },
        )
    }

    pub fn in_memory(documents: &[Document]) -> Result<Self, IndexError> {
        Ok(Self::read(&write(RamDirectory::create(), documents)?)?)
    }

    fn read(index: &tantivy::Index) -> tantivy::Result<Self> {
        // tantivy trusts its files, and would panic on damaged ones.
        if !index.validate_checksum()?.is_empty() {
            return Err(tantivy::error::DataCorruption::comment_only("bad checksum").into());
        }
        let Some(segment) = index.searchable_segments()?.pop() else {
            return Ok(Self { fields: Vec::new(), len: 0 });
        };
        let segment = SegmentReader::open(&segment)?;
        let len = segment.max_doc() as usize;
        let fields = Field::ALL.iter().map(|field| {
            let postings = segment.inverted_index(field.id())?;
            let average_length = (postings.total_num_tokens() as f32 / len as f32).max(1.0);
            let lengths = segment.get_fieldnorms_reader(field.id())?;
            Ok(FieldReader { postings, lengths, average_length })
        });
        Ok(Self { fields: fields.collect::<tantivy::Result<_>>()?, len })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Visits each tool with `term` in `field`: its position, how often it has the term,
    /// and the field's length relative to the average.
    pub(crate) fn visit(&self, field: Field, term: &str, mut visit: impl FnMut(usize, f32, f32)) {
        let Some(reader) = self.fields.get(field as usize) else { return };
        let term = Term::from_field_text(field.id(), term);
        let Ok(Some(mut postings)) =
            reader.postings.read_postings(&term, IndexRecordOption::WithFreqs)
        else {
            return;
        };
        while postings.doc() != TERMINATED {
            let length = reader.lengths.fieldnorm(postings.doc()) as f32 / reader.average_length;
            visit(postings.doc() as usize, postings.term_freq() as f32, length);
            postings.advance();
        }
    }
}

/// One segment, so that tantivy's document ids are the documents' positions.
fn write(directory: impl Directory, documents: &[Document]) -> tantivy::Result<tantivy::Index> {
    let indexing = TextFieldIndexing::default()
        .set_tokenizer("whitespace")
        .set_index_option(IndexRecordOption::WithFreqs);
    let mut schema = Schema::builder();
    for field in Field::ALL {
        let options = TextOptions::default().set_indexing_options(indexing.clone());
        schema.add_text_field(&format!("{field:?}"), options);
    }
    if documents.is_empty() {
        return tantivy::Index::create(directory, schema.build(), Default::default());
    }
    let builder = tantivy::Index::builder().schema(schema.build());
    let mut writer = builder.single_segment_index_writer(directory, WRITER_MEMORY)?;
    for document in documents {
        let mut fields = TantivyDocument::new();
        for field in Field::ALL {
            fields.add_text(field.id(), field.terms(document).join(" "));
        }
        writer.add_document(fields)?;
    }
    writer.finalize()
}
