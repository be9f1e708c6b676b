use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use pier_core::Stopper;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// Ctrl-C cancels the run. SIGTERM and SIGHUP come from the system, not the user, so they suspend it.
/// A second signal exits at once, which a run survives as it does any crash.
pub struct Signals {
    pub stopper: Stopper,
    status: Arc<AtomicU8>,
}

impl Signals {
    /// Listens on a thread of its own, since the main one may be blocked on a reader of its output.
    pub fn listen() -> std::io::Result<Self> {
        let (stopper, status) = (Stopper::default(), Arc::new(AtomicU8::new(0)));
        let mut arrivals = signal_hook::iterator::Signals::new(
            [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|signal| !is_ignored(*signal)),
        )?;
        let signals = Self { stopper: stopper.clone(), status: status.clone() };
        std::thread::Builder::new().stack_size(64 << 10).spawn(move || {
            for signal in arrivals.forever() {
                match status.swap(128 + signal as u8, Ordering::Relaxed) {
                    0 if signal == SIGINT => stopper.cancel(),
                    0 => stopper.suspend(),
                    _ => signal_hook::low_level::exit(128 + signal),
                }
            }
        })?;
        Ok(signals)
    }

    /// The exit status for the signal that came, if one did.
    pub fn status(&self) -> Option<u8> {
        Some(self.status.load(Ordering::Relaxed)).filter(|status| *status != 0)
    }
}

/// As under `nohup`.
#[expect(unsafe_code, reason = "no safe library reads a signal's disposition")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
