use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use pier_core::Stopper;
use tokio::signal::unix::{SignalKind, signal};

/// Ctrl-C cancels the run. SIGTERM and SIGHUP come from the system, not the user, so they suspend it.
/// A second signal exits at once, which a run survives as it does any crash.
pub struct Signals {
    pub stopper: Stopper,
    status: Arc<AtomicU8>,
}

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        let (stopper, status) = (Stopper::default(), Arc::new(AtomicU8::new(0)));
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (mut arrivals, stopper, status) = (signal(kind)?, stopper.clone(), status.clone());
            let by_convention = 128 + kind.as_raw_value();
            tokio::spawn(async move {
                while arrivals.recv().await.is_some() {
                    match status.swap(by_convention as u8, Ordering::Relaxed) {
                        0 if kind == SignalKind::interrupt() => stopper.cancel(),
                        0 => stopper.suspend(),
                        _ => std::process::exit(by_convention),
                    }
                }
            });
        }
        Ok(Self { stopper, status })
    }

    /// The exit status for the signal that came, if one did.
    pub fn status(&self) -> Option<u8> {
        Some(self.status.load(Ordering::Relaxed)).filter(|status| *status != 0)
    }
}
