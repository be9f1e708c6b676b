//! The parts of Review Bot that need no service. The whole of it is tested through the binary, in `pier-cli`.

#![allow(clippy::unwrap_used)]

mod events;
mod mutations;
mod plans;
mod reports;
mod tags;

/// Up to `most` of the pieces, in any order.
fn jumble(random: &mut fastrand::Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}
