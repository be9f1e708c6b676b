//! Code Truth, end to end.
