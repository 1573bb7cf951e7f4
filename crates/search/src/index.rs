use std::{
    collections::BTreeSet,
    path::Path,
    sync::{Arc, OnceLock},
};

use tantivy::{
    Directory, DocSet, InvertedIndexReader, SegmentReader, TERMINATED, TantivyDocument,
    directory::{MmapDirectory, RamDirectory},
    fieldnorm::FieldNormReader,
    postings::Postings,
    schema::{self, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
};

use crate::{
    Document, Folder,
    actions::Actions,
    glossary::with_glosses,
    names::name_key,
    rank::{Profiles, RecentTerms, marks},
    terms::{squashed, terms, terms_with_compounds, words},
};

const WRITER_MEMORY: usize = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    Name,
    Server,
    About,
    Summary,
    Details,
    Parameters,
    Operations,
    Phrases,
    /// Neighbouring terms of the name, summary and phrases, in either order.
    Pairs,
    /// Whole names of tools, and of products.
    Exact,
    Product,
    /// Facts about the tool, such as its kind of action.
    Marks,
}

impl Field {
    const ALL: [Self; 12] = [
        Self::Name,
        Self::Server,
        Self::About,
        Self::Summary,
        Self::Details,
        Self::Parameters,
        Self::Operations,
        Self::Phrases,
        Self::Pairs,
        Self::Exact,
        Self::Product,
        Self::Marks,
    ];

    pub const PROSE: [Self; 6] =
        [Self::Name, Self::About, Self::Summary, Self::Details, Self::Parameters, Self::Phrases];

    fn id(self) -> schema::Field {
        schema::Field::from_field_id(self as u32)
    }

    fn terms(self, document: &Document) -> Vec<String> {
        let prose = |text: &str| terms_with_compounds(&with_glosses(text));
        let distinct = |terms: Vec<String>| Vec::from_iter(BTreeSet::from_iter(terms));
        match self {
            Self::Name => terms(&with_glosses(&document.name)),
            Self::Server => distinct(prose(&document.products.join(" "))),
            Self::About => distinct(prose(&document.about)),
            Self::Summary => prose(&document.summary),
            Self::Details => prose(&document.details),
            Self::Parameters => prose(&document.parameters),
            // A tool that says "remove" also deletes. Verbs that only look are too alike for this.
            Self::Operations => {
                let families =
                    document.actions.names().filter(|family| Actions::named(family).only_changes());
                let words: Vec<&str> = document
                    .operations
                    .iter()
                    .map(String::as_str)
                    .chain(families.map(|family| -> &str { family }))
                    .collect();
                distinct(prose(&words.join(" ")))
            }
            Self::Phrases => prose(&document.phrases.join(" ")),
            Self::Pairs => {
                let texts =
                    [&document.name, &document.summary].into_iter().chain(&document.phrases);
                let pairs = |text: &String| {
                    terms(text).windows(2).map(|two| pair(&two[0], &two[1])).collect::<Vec<_>>()
                };
                distinct(texts.flat_map(pairs).collect())
            }
            Self::Exact => vec![name_key(&document.name), name_key(&document.full_name)],
            Self::Product => {
                let names = document
                    .products
                    .iter()
                    .flat_map(|name| words(name).into_iter().chain([name.as_str()]));
                distinct(names.map(squashed).collect())
            }
            Self::Marks => marks(document),
        }
    }
}

pub(crate) fn pair(a: &str, b: &str) -> String {
    format!("{}+{}", a.min(b), a.max(b))
}

#[derive(Debug, thiserror::Error)]
#[error("the search index cannot be built: {0}")]
pub struct IndexError(#[from] tantivy::TantivyError);

/// An immutable index. A tool is known by its position among the documents it was built from.
#[derive(Default)]
pub struct Index {
    /// In the order of [`Field::ALL`]; empty when there are no documents.
    fields: Vec<FieldReader>,
    len: usize,
    pub(crate) profiles: OnceLock<Profiles>,
    pub(crate) recent: RecentTerms,
}

struct FieldReader {
    postings: Arc<InvertedIndexReader>,
    lengths: FieldNormReader,
    /// Among the tools that have the field at all.
    average_length: f32,
}

impl Index {
    /// Maps the index in `folder`, building it first if no process has. Where nothing can
    /// be written, the index lives in memory.
    pub fn shared<'a>(
        folder: &Folder,
        documents: impl Fn() -> &'a [Document],
    ) -> Result<Self, IndexError> {
        let open = || {
            let index = tantivy::Index::open_in_dir(&folder.0)?;
            folder.mark_used();
            Self::read(&index)
        };
        // One that is there and does not open, even at a second try, is damaged.
        if folder.0.exists() {
            match open().or_else(|_| open()) {
                Ok(index) => return Ok(index),
                Err(_) => drop(std::fs::remove_dir_all(&folder.0)),
            }
        }
        let build = |draft: &Path| write(MmapDirectory::open(draft)?, documents()).map(drop);
        folder.publish(build).and_then(|()| open()).or_else(|cause| {
            tracing::warn!("cannot keep the search index in {}: {cause}", folder.0.display());
            Self::in_memory(documents())
        })
    }

    pub fn in_memory(documents: &[Document]) -> Result<Self, IndexError> {
        Ok(Self::read(&write(RamDirectory::create(), documents)?)?)
    }

    fn read(index: &tantivy::Index) -> tantivy::Result<Self> {
        // tantivy trusts its files, and would panic on damaged ones.
        if !index.validate_checksum()?.is_empty() {
            return Err(tantivy::error::DataCorruption::comment_only("bad checksum").into());
        }
        let Some(segment) = index.searchable_segments()?.pop() else { return Ok(Self::default()) };
        let segment = SegmentReader::open(&segment)?;
        let fields = Field::ALL.iter().map(|field| {
            let postings = segment.inverted_index(field.id())?;
            let lengths = segment.get_fieldnorms_reader(field.id())?;
            let having = (0..segment.max_doc()).filter(|tool| lengths.fieldnorm(*tool) > 0).count();
            let average_length =
                (postings.total_num_tokens() as f32 / having.max(1) as f32).max(1.0);
            Ok(FieldReader { postings, lengths, average_length })
        });
        let (fields, len) = (fields.collect::<tantivy::Result<_>>()?, segment.max_doc() as usize);
        Ok(Self { fields, len, ..Self::default() })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Visits each tool with `term` in `field`: its position, how often it has the term,
    /// and the field's length relative to the average.
    pub(crate) fn visit(&self, field: Field, term: &str, mut visit: impl FnMut(usize, f32, f32)) {
        let Some(reader) = self.fields.get(field as usize) else { return };
        let Ok(Some(term)) = reader.postings.terms().get(term) else { return };
        let postings =
            reader.postings.read_postings_from_terminfo(&term, IndexRecordOption::WithFreqs);
        let Ok(mut postings) = postings else { return };
        while postings.doc() != TERMINATED {
            let length = reader.lengths.fieldnorm(postings.doc()) as f32 / reader.average_length;
            visit(postings.doc() as usize, postings.term_freq() as f32, length);
            postings.advance();
        }
    }

    /// Visits each term of `field` that starts with `prefix`, and how many tools have it.
    pub(crate) fn visit_terms(&self, field: Field, prefix: &str, mut visit: impl FnMut(&str, u32)) {
        let Some(reader) = self.fields.get(field as usize) else { return };
        let Ok(mut terms) = reader.postings.terms().range().ge(prefix).into_stream() else {
            return;
        };
        while let Some((term, info)) = terms.next()
            && let Some(term) = str::from_utf8(term).ok().filter(|term| term.starts_with(prefix))
        {
            visit(term, info.doc_freq);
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
