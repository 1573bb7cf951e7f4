//! What the gateway holds, as Linux reports it.

use std::{fmt, fs};

/// What the allocator and SQLite's page cache may still add once the gateway is warm.
const MOST_GROWTH_KIB: usize = 4096;
/// Connections to the store open on first use.
const SPARE_DESCRIPTORS: usize = 2;

pub struct Vitals {
    /// Resident, without mapped files.
    memory_kib: usize,
    descriptors: usize,
    /// With those that have ended and were not reaped.
    children: usize,
}

impl Vitals {
    pub const HEADING: &str = "     MiB descriptors children";

    pub fn of(pid: u32) -> Self {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let memory = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
        Self {
            memory_kib: memory.trim_end_matches("kB").trim().parse().unwrap(),
            descriptors: fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(),
            // Not every kernel has the file.
            children: children.unwrap_or_default().split_whitespace().count(),
        }
    }

    pub fn holds_no_more_than(&self, first: &Self) -> bool {
        self.descriptors <= first.descriptors + SPARE_DESCRIPTORS && self.children <= first.children
    }
}

impl fmt::Display for Vitals {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { memory_kib, descriptors, children } = self;
        write!(f, "{:>8.1} {descriptors:>11} {children:>8}", *memory_kib as f64 / 1024.0)
    }
}

/// Compares the last quarter of the rounds with the second, since the first warms up.
pub fn assert_memory_is_flat(history: &[Vitals]) {
    let quarter = history.len() / 4;
    if quarter == 0 {
        return println!("Too few rounds to judge memory.");
    }
    let median = |rounds: &[Vitals]| {
        let mut sizes: Vec<_> = rounds.iter().map(|vitals| vitals.memory_kib).collect();
        sizes.sort();
        sizes[quarter / 2]
    };
    let early = median(&history[quarter..2 * quarter]);
    let late = median(&history[history.len() - quarter..]);
    println!("Memory went from {early} KiB to {late} KiB.");
    assert!(late <= early + MOST_GROWTH_KIB, "memory is not flat");
}
