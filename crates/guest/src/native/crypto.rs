//! `pier:native/crypto`: hashes and random bytes.

use std::cell::RefCell;
use std::rc::Rc;

use ring::digest;
use ring::rand::{SecureRandom, SystemRandom};
use rquickjs::function::Func;
use rquickjs::{Ctx, IntoJs, Object, Result, Value};

use super::call::{Bytes, View};

pub fn add(module: &Object<'_>) -> Result<()> {
    module.set("startHash", Func::from(|algorithm: String| Hash::new(&algorithm)))?;
    module.set("random", Func::from(random))
}

fn random(ctx: Ctx<'_>, length: usize) -> Result<Bytes> {
    let mut bytes = vec![0; length];
    SystemRandom::new().fill(&mut bytes).map_err(|_| super::throw(&ctx, "The system gave no random bytes"))?;
    Ok(Bytes(bytes))
}

#[derive(Clone)]
enum Hash {
    Md5(md5::Context),
    Sha(digest::Context),
}

impl Hash {
    fn new(algorithm: &str) -> Option<Self> {
        Some(Self::Sha(digest::Context::new(match algorithm {
            "md5" => return Some(Self::Md5(md5::Context::new())),
            "sha1" => &digest::SHA1_FOR_LEGACY_USE_ONLY,
            "sha256" => &digest::SHA256,
            "sha384" => &digest::SHA384,
            "sha512" => &digest::SHA512,
            _ => return None,
        })))
    }

    fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Md5(state) => state.consume(bytes),
            Self::Sha(state) => state.update(bytes),
        }
    }

    fn digest(&self) -> Bytes {
        Bytes(match self.clone() {
            Self::Md5(state) => state.finalize().to_vec(),
            Self::Sha(state) => state.finish().as_ref().to_vec(),
        })
    }
}

impl<'js> IntoJs<'js> for Hash {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let hash = Rc::new(RefCell::new(self));
        let (updated, copied) = (hash.clone(), hash.clone());
        let object = Object::new(ctx.clone())?;
        object.set("update", Func::from(move |data: View<'js>| updated.borrow_mut().update(data.bytes())))?;
        object.set("copy", Func::from(move || copied.borrow().clone()))?;
        object.set("digest", Func::from(move || hash.borrow().digest()))?;
        Ok(object.into_value())
    }
}
