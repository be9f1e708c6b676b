//! A Bloom filter of each file's trigrams, ASCII case aside, so that a text search reads few files.

fn hashes(text: &[u8]) -> impl Iterator<Item = usize> {
    text.windows(3).map(|three| {
        let trigram = u32::from_le_bytes([three[0], three[1], three[2], 0]) | 0x0020_2020;
        (trigram.wrapping_mul(0x9E37_79B1) >> 14) as usize
    })
}

pub fn filter(text: &[u8]) -> Vec<u8> {
    let mut filter = vec![0; (text.len() / 8).next_power_of_two().clamp(16, 1 << 15)];
    let mask = filter.len() - 1;
    for hash in hashes(text) {
        filter[(hash >> 3) & mask] |= 1 << (hash & 7);
    }
    filter
}

pub fn may_hold(filter: &[u8], needle: &[u8]) -> bool {
    hashes(needle).all(|hash| filter[(hash >> 3) & (filter.len() - 1)] & (1 << (hash & 7)) != 0)
}
