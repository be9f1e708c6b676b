use std::fs::{read_dir, read_to_string};

/// The sum of the peak resident sizes, in bytes, of a process and all its descendants.
/// Pages that they share count once for each, so this overstates a program of several processes.
pub fn peak_of_tree(root: u32) -> u64 {
    let statuses = read_dir("/proc").into_iter().flatten().flatten();
    let statuses: Vec<_> = statuses.filter_map(|process| read_to_string(process.path().join("status")).ok()).collect();
    let mut tree = vec![u64::from(root)];
    let mut kib = 0;
    while let Some(pid) = tree.pop() {
        for status in &statuses {
            if field(status, "Pid:") == Some(pid) {
                kib += field(status, "VmHWM:").unwrap_or(0);
            } else if field(status, "PPid:") == Some(pid) {
                tree.extend(field(status, "Pid:"));
            }
        }
    }
    kib * 1024
}

fn field(status: &str, name: &str) -> Option<u64> {
    status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
