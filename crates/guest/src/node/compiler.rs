//! Answers Node's requests for code. The other end is `js/guest/src/node/compiler.ts`.
//!
//! A message is the lengths of three parts, as little-endian 32-bit numbers, and then the parts: JSON, JavaScript,
//! and V8's compiled form of that JavaScript.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::compile::{Cache, CompileError, Compiler, Slot};
use crate::resolve::Resolver;
use crate::setup::Setup;

/// The chunks of the bundle, one after another, and a line of `name start end` for each.
const CHUNKS: &str = include_str!(concat!(env!("OUT_DIR"), "/bundle/node/chunks.js"));
const INDEX: &str = include_str!(concat!(env!("OUT_DIR"), "/bundle/node/chunks.txt"));

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Request {
    Setup,
    Chunk(String),
    /// A folder, a specifier, and whether it is given to `require`.
    Resolve(String, String, bool),
    /// A file, and whether its code is wanted even if it is CommonJS.
    Compile(String, bool),
    Locate(String, u32, u32),
    /// Brings V8's compiled form of the named chunk or file.
    Keep(String),
}

#[derive(Default)]
struct Reply {
    value: Value,
    code: String,
    compiled: Vec<u8>,
}

struct Server<'a> {
    setup: &'a Setup,
    program: &'a Path,
    resolver: Resolver,
    compiler: Compiler,
    cache: Cache,
    /// Where V8's form of each chunk or file that was sent belongs.
    slots: HashMap<String, Slot>,
}

/// Returns when Node's end closes.
pub fn serve(socket: UnixStream, setup: &Setup, program: &Path) -> io::Result<()> {
    let (cache, compiler) = (setup.trusted_cache(), Compiler::default());
    cache.0.iter().for_each(|folder| compiler.use_cache(folder.clone()));
    let mut server = Server { setup, program, resolver: Resolver::new(), compiler, cache, slots: HashMap::new() };
    let mut reader = BufReader::new(&socket);
    while let Ok([request, _, compiled]) = receive(&mut reader) {
        let Reply { value, code, compiled } = server.answer(serde_json::from_slice(&request)?, &compiled);
        send(&socket, [value.to_string().as_bytes(), code.as_bytes(), &compiled])?;
    }
    Ok(())
}

impl Server<'_> {
    fn answer(&mut self, request: Request, compiled: &[u8]) -> Reply {
        let value = match request {
            Request::Setup => json!(self.setup.frame),
            Request::Chunk(name) => match chunk(&name) {
                Some(code) => return self.with_code(name, Value::Null, code.to_owned()),
                None => json!({ "error": format!("The bundle has no chunk {name}") }),
            },
            Request::Resolve(folder, specifier, common_js) => {
                let resolved = self.resolver.resolve(Path::new(&folder), &specifier, common_js);
                resolved
                    .map_or_else(|error| json!({ "error": error.to_string() }), |file| json!(file.to_string_lossy()))
            }
            Request::Compile(file, always) => match self.compiler.transpile(&file) {
                Ok(unit) if unit.is_module || always => {
                    let value = json!({ "unit": unit, "resolved": self.resolve_all(&file, &unit.imports) });
                    return self.with_code(file, value, unit.code);
                }
                Ok(_) => Value::Null,
                Err(CompileError::Syntax { location, message }) => {
                    json!({ "error": message, "location": location.to_string() })
                }
                Err(error) => json!({ "error": error.to_string() }),
            },
            Request::Locate(file, line, column) => {
                json!(self.compiler.locate(&file, line, column).map(|location| location.to_string()))
            }
            Request::Keep(name) => {
                self.slots.remove(&name).inspect(|slot| slot.write(compiled));
                Value::Null
            }
        };
        Reply { value, ..Reply::default() }
    }

    /// Spares Node a request for each import.
    fn resolve_all<'i>(&self, file: &str, imports: &'i [String]) -> BTreeMap<&'i str, String> {
        let folder = Path::new(file).parent().unwrap_or(Path::new("/"));
        let files = imports.iter().filter(|specifier| !crate::graph::is_supplied(specifier));
        let resolve = |specifier| Some(self.resolver.resolve(folder, specifier, false).ok()?.display().to_string());
        files.filter_map(|specifier| Some((specifier.as_str(), resolve(specifier)?))).collect()
    }

    fn with_code(&mut self, name: String, value: Value, code: String) -> Reply {
        let slot = self.cache.slot("v8", &format!("{} {name}", self.program.display()), &[&code]);
        let compiled = slot.as_ref().and_then(Slot::read).unwrap_or_default();
        self.slots.extend(slot.map(|slot| (name, slot)));
        Reply { value, code, compiled }
    }
}

fn chunk(name: &str) -> Option<&'static str> {
    let (_, rest) = INDEX.split_once(&format!("\n{name} "))?;
    let (start, end) = rest.lines().next()?.split_once(' ')?;
    CHUNKS.get(start.parse().ok()?..end.parse().ok()?)
}

fn receive(reader: &mut impl Read) -> io::Result<[Vec<u8>; 3]> {
    let mut lengths = [[0; 4]; 3];
    reader.read_exact(lengths.as_flattened_mut())?;
    let mut parts = [const { Vec::new() }; 3];
    for (part, length) in parts.iter_mut().zip(lengths) {
        part.resize(u32::from_le_bytes(length) as usize, 0);
        reader.read_exact(part)?;
    }
    Ok(parts)
}

fn send(mut socket: &UnixStream, parts: [&[u8]; 3]) -> io::Result<()> {
    let lengths = parts.map(|part| (part.len() as u32).to_le_bytes());
    socket.write_all(&[lengths.as_flattened(), parts[0], parts[1], parts[2]].concat())
}
