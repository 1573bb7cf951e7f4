//! A hash table that a build script packs and the program reads in place.
//!
//! It costs a start nothing. A table of `&str`, such as `phf` makes, would have the loader
//! relocate every entry.

/// The low bits of a slot say where its record starts. The rest are of the key's hash.
const PLACE: u32 = (1 << 24) - 1;

/// The count of slots, the slots, and then the records. A record is the length of its key in a
/// byte, that of its value in two, the key and the value.
#[derive(Clone, Copy)]
pub struct Table(pub &'static [u8]);

/// The table that the build script wrote under this name.
#[macro_export]
macro_rules! include_table {
    ($name:literal) => {
        $crate::Table(include_bytes!(concat!(env!("OUT_DIR"), "/", $name)))
    };
}

impl Table {
    #[inline]
    pub fn get(self, key: &[u8]) -> Option<&'static [u8]> {
        let (count, slots) = self.0.as_chunks().0.split_first()?;
        let (tag, probes) = probes(key, u32::from_le_bytes(*count) as usize);
        let slots = probes.map(|at| u32::from_le_bytes(slots[at])).take_while(|slot| *slot != 0);
        slots.filter(|slot| slot & !PLACE == tag).find_map(|slot| {
            let (&[length, low, high], rest) =
                self.0[(slot & PLACE) as usize..].split_first_chunk()?;
            let (own, rest) = rest.split_at(length.into());
            (own == key).then(|| &rest[..u16::from_le_bytes([low, high]).into()])
        })
    }

    pub fn text(self, key: &str) -> Option<&'static str> {
        str::from_utf8(self.get(key.as_bytes())?).ok()
    }
}

/// The bytes of a table with these distinct keys, unless a key, a value or the whole is too long.
pub fn pack(entries: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)]) -> Option<Vec<u8>> {
    let mut slots = vec![0; (2 * entries.len()).next_power_of_two()];
    let mut records = Vec::new();
    for (key, value) in entries.iter().map(|(key, value)| (key.as_ref(), value.as_ref())) {
        let place = u32::try_from(size_of::<u32>() * (1 + slots.len()) + records.len()).ok();
        let (tag, mut probes) = probes(key, slots.len());
        let free = probes.find(|at| slots[*at] == 0)?;
        slots[free] = tag | place.filter(|place| *place <= PLACE)?;
        records.push(u8::try_from(key.len()).ok()?);
        records.extend(u16::try_from(value.len()).ok()?.to_le_bytes());
        records.extend([key, value].concat());
    }
    let numbers = [slots.len() as u32].into_iter().chain(slots);
    Some(numbers.flat_map(u32::to_le_bytes).chain(records).collect())
}

/// The tag of a key, and the slots to try for it. They are the same on every platform.
#[inline]
fn probes(key: &[u8], slots: usize) -> (u32, impl Iterator<Item = usize> + use<>) {
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let hash = (key.iter().fold(1, mix) >> 32) as u32;
    (hash & !PLACE, (hash as usize & (slots - 1)..).map(move |at| at & (slots - 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_has_its_keys_and_no_others() {
        for count in [0, 1, 2, 1000] {
            let entries = Vec::from_iter((0..count).map(|n| (n.to_string(), "é".repeat(n))));
            let table = Table(pack(&entries).unwrap().leak());
            assert!(entries.iter().all(|(key, value)| table.text(key) == Some(value)));
            assert!((count..3000).all(|n| table.text(&n.to_string()).is_none()));
            assert_eq!(table.text(""), None);
        }
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        assert_eq!(pack(&[("k".repeat(256), "")]), None);
        assert_eq!(pack(&[("k", "v".repeat(1 << 16))]), None);
    }
}
