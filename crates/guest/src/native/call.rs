//! How arguments and failures of system calls cross into JavaScript.

use std::io::{self, ErrorKind};

use rquickjs::{Ctx, FromJs, IntoJs, TypedArray, Value};

/// The outcome of a system call. JavaScript catches a failure as its `errno`, and words the error itself.
pub struct Outcome<T>(io::Result<T>);

pub fn outcome<T>(result: Result<T, impl Into<io::Error>>) -> Outcome<T> {
    Outcome(result.map_err(Into::into))
}

impl<'js, T: IntoJs<'js>> IntoJs<'js> for Outcome<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> rquickjs::Result<Value<'js>> {
        match self.0 {
            Ok(value) => value.into_js(ctx),
            Err(error) => {
                let fallback = if error.kind() == ErrorKind::OutOfMemory { libc::ENOMEM } else { libc::EINVAL };
                Err(ctx.throw(error.raw_os_error().unwrap_or(fallback).into_js(ctx)?))
            }
        }
    }
}

/// Becomes a `Uint8Array` in QuickJS's own memory, where the limit and the collector count it.
pub struct Bytes(pub Vec<u8>);

impl<'js> IntoJs<'js> for Bytes {
    fn into_js(self, ctx: &Ctx<'js>) -> rquickjs::Result<Value<'js>> {
        Ok(TypedArray::<u8>::new_copy(ctx.clone(), self.0)?.into_value())
    }
}

/// A `Uint8Array` argument. A native that takes one must not call JavaScript.
pub struct View<'js>(TypedArray<'js, u8>);

impl<'js> FromJs<'js> for View<'js> {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        TypedArray::from_js(ctx, value).map(Self)
    }
}

impl View<'_> {
    #[expect(unsafe_code, reason = "rquickjs has no safe view of a typed array")]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: no JavaScript runs while the bytes are borrowed, so their buffer cannot change.
        unsafe { self.0.as_bytes() }.unwrap_or_default()
    }
}
