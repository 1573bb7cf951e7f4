//! Changes to JSON that leave it JSON. Changing bytes seldom does, and a schema that cannot
//! be parsed tests nothing.

use std::sync::LazyLock;

use fastrand::Rng;
use serde_json::Value;

/// The dictionary's keys, which end in a colon, and its values, where they are JSON.
static WORDS: LazyLock<Vec<(bool, Value)>> = LazyLock::new(|| {
    let word = |line| {
        let word: String = serde_json::from_str(line).ok()?;
        Some((word.ends_with(':'), serde_json::from_str(word.trim_end_matches(':')).ok()?))
    };
    include_str!("../../../fuzz/dictionary").lines().filter_map(word).collect()
});

/// `None` unless `bytes` are JSON values, which come back one a line.
pub fn mutate_json(bytes: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut random = Rng::with_seed(seed.into());
    let values = serde_json::Deserializer::from_slice(bytes).into_iter();
    let mut values: Vec<Value> = values.collect::<Result<_, _>>().ok()?;
    let (is_own, copied, changed) =
        (random.bool(), random.choice(0..values.len())?, random.choice(0..values.len())?);
    let own = somewhere(&mut values[copied], &mut random).clone();
    let place = somewhere(&mut values[changed], &mut random);
    let (_, word) =
        random.choice(WORDS.iter().filter(|(is_key, _)| !is_key).collect::<Vec<_>>())?;
    let (_, key) = random.choice(WORDS.iter().filter(|(is_key, _)| *is_key).collect::<Vec<_>>())?;
    let new = if is_own { own } else { word.clone() };
    match (random.u8(..6), place) {
        (0..=2, Value::Object(members)) => drop(members.insert(key.as_str()?.into(), new)),
        (3, Value::Object(members)) => members.retain(|_, _| random.u8(..4) > 0),
        (0..=3, Value::Array(items)) => items.push(new),
        (4, place) => *place = vec![place.take(), new].into(),
        (_, place) => *place = new,
    }
    Some(values.iter().map(Value::to_string).collect::<Vec<_>>().join("\n").into())
}

fn somewhere<'a>(value: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|members| members.len()));
    match (random.choice(0..count.unwrap_or(0)).filter(|_| random.u8(..5) > 0), value) {
        (Some(at), Value::Array(items)) => somewhere(&mut items[at], random),
        (Some(at), Value::Object(members)) => {
            somewhere(members.values_mut().nth(at).expect("counted"), random)
        }
        (_, value) => value,
    }
}
