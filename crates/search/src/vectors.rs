//! Embeddings, in a byte for each dimension.

/// Texts with nothing in common. How alike a model finds them is its zero, which is near
/// 0.05 for some models and 0.75 for others.
const UNRELATED: [&str; 6] = [
    "water the tomato plants",
    "quarterly tax return deadline",
    "tune a violin",
    "restart the router",
    "history of medieval castles",
    "knee pain after running",
];

const SCALE: usize = size_of::<f32>();
const NUMBER: usize = size_of::<u32>();

/// A unit vector: a scale, then the dimensions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Vector(pub Vec<u8>);

impl Vector {
    pub fn new(values: &[f32]) -> Self {
        let step =
            values.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs())) / 127.0;
        let steps: Vec<i8> = values.iter().map(|value| (value / step).round() as i8).collect();
        let length = steps.iter().map(|step| f32::from(*step).powi(2)).sum::<f32>().sqrt().max(1.0);
        Self(
            length
                .recip()
                .to_le_bytes()
                .into_iter()
                .chain(steps.iter().map(|step| *step as u8))
                .collect(),
        )
    }

    fn values(&self) -> impl Iterator<Item = f32> {
        let (scale, steps) = split(&self.0);
        steps.iter().map(move |step| scale * f32::from(*step as i8))
    }
}

fn split(row: &[u8]) -> (f32, &[u8]) {
    row.split_first_chunk().map_or((0.0, &[]), |(scale, steps)| (f32::from_le_bytes(*scale), steps))
}

fn cosine(a: &[u8], b: &[u8]) -> f32 {
    let ((a_scale, a), (b_scale, b)) = (split(a), split(b));
    let dot: i32 = a.iter().zip(b).map(|(a, b)| i32::from(*a as i8) * i32::from(*b as i8)).sum();
    a_scale * b_scale * dot as f32
}

/// How alike a query and a tool are, where 0 is unrelated and 1 the same.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Likeness {
    /// Of the blend of its texts.
    pub overall: f32,
    pub description: f32,
    /// Of the nearest of its texts.
    pub nearest: f32,
}

/// The vectors of every tool: first one that blends its texts, then those of the texts.
pub struct Vectors {
    /// The rows, the first row of each tool, the width, the count of tools, the zero, and a
    /// checksum, exactly as they are saved.
    bytes: Vec<u8>,
    starts: Vec<usize>,
    width: usize,
    zero: f32,
}

impl Vectors {
    /// The texts that [`Self::new`] needs besides the tools' own.
    pub fn reference_texts() -> Vec<String> {
        UNRELATED.map(String::from).to_vec()
    }

    /// `tools` has the vectors of each document's texts.
    pub fn new(tools: &[Vec<&Vector>], references: &[&Vector]) -> Self {
        let pairs = references
            .iter()
            .enumerate()
            .flat_map(|(at, a)| references[..at].iter().map(|b| cosine(&a.0, &b.0)));
        let pairs: Vec<f32> = pairs.collect();
        let zero = (pairs.iter().sum::<f32>() / pairs.len().max(1) as f32).min(0.95);
        let width = references.first().map_or(SCALE, |vector| vector.0.len());

        let (mut bytes, mut starts) = (Vec::new(), vec![0]);
        for texts in tools {
            for vector in std::iter::once(&blend(texts, width - SCALE)).chain(texts.iter().copied())
            {
                bytes.extend(vector.0.iter().chain(std::iter::repeat(&0)).take(width));
            }
            starts.push(bytes.len() / width);
        }
        let numbers =
            starts.iter().copied().chain([width, tools.len()]).map(|number| number as u32);
        bytes.extend(numbers.chain([zero.to_bits()]).flat_map(u32::to_le_bytes));
        bytes.extend(*blake3::hash(&bytes).as_bytes());
        Self { bytes, starts, width, zero }
    }

    pub(crate) fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        let (body, checksum) = bytes.split_last_chunk::<{ blake3::OUT_LEN }>()?;
        if blake3::hash(body) != *checksum {
            return None;
        }
        let mut numbers =
            body.as_rchunks::<NUMBER>().1.iter().rev().map(|number| u32::from_le_bytes(*number));
        let (zero, tools, width) =
            (f32::from_bits(numbers.next()?), numbers.next()?, numbers.next()?);
        let mut starts: Vec<usize> =
            numbers.take(tools as usize + 1).map(|start| start as usize).collect();
        starts.reverse();
        Some(Self { bytes, starts, width: width as usize, zero })
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn rows(&self, tool: usize) -> impl Iterator<Item = &[u8]> {
        let rows =
            self.starts.get(tool..tool + 2).map(|ends| ends[0] * self.width..ends[1] * self.width);
        rows.and_then(|rows| self.bytes.get(rows)).unwrap_or_default().chunks(self.width)
    }

    fn above_zero(&self, query: &Vector, row: &[u8]) -> f32 {
        (cosine(&query.0, row) - self.zero) / (1.0 - self.zero)
    }

    /// How alike the query and the blend of the tool's texts are.
    pub(crate) fn overall(&self, query: &Vector, tool: usize) -> f32 {
        self.rows(tool).next().map_or(0.0, |row| self.above_zero(query, row))
    }

    pub(crate) fn likeness(&self, query: &Vector, tool: usize) -> Likeness {
        let rows: Vec<f32> = self.rows(tool).map(|row| self.above_zero(query, row)).collect();
        let [overall, _headline, description, ..] = rows[..] else { return Likeness::default() };
        Likeness {
            overall,
            description,
            nearest: rows[1..].iter().copied().fold(f32::MIN, f32::max),
        }
    }
}

/// The phrases together weigh as much as the tool's own texts.
fn blend(texts: &[&Vector], dimensions: usize) -> Vector {
    const OWN: usize = 3;
    let mut sum = vec![0.0; dimensions];
    for (position, vector) in texts.iter().enumerate() {
        let weight = 1.0 / if position < OWN { OWN } else { OWN.max(texts.len() - OWN) } as f32;
        sum.iter_mut().zip(vector.values()).for_each(|(sum, value)| *sum += weight * value);
    }
    Vector::new(&sum)
}
