//! `get_dependency_manifests`.

use serde::Deserialize;
use serde_json::json;

use super::files::paths_in;
use super::output::{Reply, cut, fit};
use crate::{CallError, path};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifests {
    #[serde(default)]
    directory: String,
    max_files: usize,
    max_bytes: usize,
}

fn ecosystem(name: &str) -> Option<&'static str> {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    Some(match (name, extension) {
        ("package.json" | "pnpm-workspace.yaml" | "deno.json" | "deno.jsonc", _) => "javascript",
        ("Cargo.toml", _) => "rust",
        ("pyproject.toml" | "setup.py" | "setup.cfg" | "Pipfile" | "environment.yml", _) => "python",
        (_, "txt" | "in") if name.starts_with("requirements") => "python",
        ("go.mod" | "go.work", _) => "go",
        ("pom.xml" | "build.gradle" | "build.gradle.kts" | "build.sbt" | "libs.versions.toml", _) => "jvm",
        ("Directory.Packages.props" | "packages.config", _) | (_, "csproj" | "fsproj" | "vbproj") => "dotnet",
        ("composer.json", _) => "php",
        ("Gemfile", _) | (_, "gemspec") => "ruby",
        ("Package.swift" | "Podfile", _) => "swift",
        ("pubspec.yaml", _) => "dart",
        ("mix.exs", _) => "elixir",
        ("vcpkg.json" | "conanfile.txt" | "conanfile.py", _) => "cpp",
        _ => return None,
    })
}

impl Manifests {
    pub fn answer(&self, reply: &Reply) -> Result<String, CallError> {
        let paths = paths_in(reply, &self.directory)?.into_iter();
        let found = paths.filter_map(|it| Some((it, ecosystem(path::name(it))?)));
        let mut found: Vec<_> = found.filter(|(it, _)| !path::is_foreign(&it[self.directory.len()..])).collect();
        found.sort_by_key(|(path, _)| path.matches('/').count());
        let mut texts = Vec::new();
        for (path, _) in found.iter().take(self.max_files) {
            texts.push(reply.view.text(reply.file(path)?));
        }

        fit(|mut room| {
            let (mut manifests, mut bytes, mut truncated) = (Vec::new(), self.max_bytes, false);
            for ((path, ecosystem), text) in found.iter().zip(&texts) {
                if truncated || room == 0 || bytes == 0 {
                    break;
                }
                let content = cut(text, text[..text.floor_char_boundary(room.min(bytes))].chars().count());
                truncated = content.len() < text.len();
                (room, bytes) = (room.saturating_sub(content.len() + 100), bytes - content.len());
                manifests.push(json!({
                    "file": path,
                    "ecosystem": ecosystem,
                    "content": content,
                    "startLine": 1,
                    "endLine": content.lines().count(),
                    "originalBytes": text.len(),
                    "truncated": truncated,
                }));
            }
            let truncated = truncated || manifests.len() < found.len();
            json!({ "target": reply.target, "manifests": manifests, "truncated": truncated })
        })
    }
}
