use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const CAP: u64 = 1 << 30;

/// From now on this process, and each that it starts, fails to allocate past 1 GiB. Only Linux enforces such a cap.
///
/// A sandbox can still set a limit of its own, since the hard one stays.
pub fn cap_memory() {
    if cfg!(target_os = "linux") {
        let limit = getrlimit(Resource::Data);
        let current = Some(limit.current.map_or(CAP, |current| current.min(CAP)));
        setrlimit(Resource::Data, Rlimit { current, ..limit }).unwrap_or_else(|error| panic!("no memory cap: {error}"));
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn an_allocation_past_the_cap_fails() {
        let fits = |bytes| std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).is_ok();
        super::cap_memory();
        assert_eq!([fits(512 << 20), fits(1 << 30)], [true, false]);
    }
}
