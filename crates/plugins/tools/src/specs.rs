//! What the model is told about the tools. The parameters are Pi's.

use std::sync::Arc;

use pier_core::{Replay, ToolSpec};
use pier_model::Tool;
use serde_json::{Value, json};

pub(crate) fn all() -> Vec<Arc<ToolSpec>> {
    [read(), bash(), edit(), write(), grep(), find(), ls()].map(Arc::new).into()
}

fn read() -> ToolSpec {
    let parameters = object(
        &["path"],
        json!({
            "path": path(),
            "offset": field("number", "The first line to return, counting from 1"),
            "limit": field("number", "The most lines to return"),
        }),
    );
    ToolSpec {
        prompt_guidelines: vec!["Look at files with read, not with cat or sed.".into()],
        replay: Replay::Safe,
        ..spec("read", "Read a text file or view an image", include_str!("../prompts/read.md"), parameters)
    }
}

fn bash() -> ToolSpec {
    let parameters = object(
        &["command"],
        json!({
            "command": field("string", "The command to run"),
            "timeout": field("number", "Seconds after which the command is killed. Without it there is no limit"),
        }),
    );
    spec("bash", "Run a shell command, such as ls, grep or a build", include_str!("../prompts/bash.md"), parameters)
}

fn edit() -> ToolSpec {
    let replacement = object(
        &["oldText", "newText"],
        json!({
            "oldText": field("string", "The text to replace, copied exactly, and long enough to be unique"),
            "newText": field("string", "The text to put in its place"),
        }),
    );
    let edits = json!({ "type": "array", "items": replacement, "description": "The replacements, at least one" });
    let parameters = object(&["path", "edits"], json!({ "path": path(), "edits": edits }));
    ToolSpec {
        prompt_guidelines: vec![
            "Change part of a file with edit, and put all the changes to one file in one call.".into(),
            "Keep each edits[].oldText as short as stays unique, and join changes that touch into one.".into(),
        ],
        ..spec("edit", "Replace exact pieces of text in a file", include_str!("../prompts/edit.md"), parameters)
    }
}

fn write() -> ToolSpec {
    let content = field("string", "The file's whole new content");
    let parameters = object(&["path", "content"], json!({ "path": path(), "content": content }));
    ToolSpec {
        prompt_guidelines: vec!["Keep write for new files and for rewriting a whole file.".into()],
        ..spec("write", "Create a file or replace its content", include_str!("../prompts/write.md"), parameters)
    }
}

fn grep() -> ToolSpec {
    let parameters = object(
        &["pattern"],
        json!({
            "pattern": field("string", "A regular expression, or plain text with `literal`"),
            "path": field("string", "The folder or file to search. Without it, the working folder"),
            "glob": field("string", "Only files that match, such as src/**/*.rs. Without a slash it matches names at any depth"),
            "ignoreCase": field("boolean", "Treat upper and lower case alike"),
            "literal": field("boolean", "The pattern is plain text"),
            "context": field("number", "How many lines to show on each side of a match"),
            "limit": field("number", "The most matches to return, instead of 100"),
        }),
    );
    search("grep", "Search the text of files", include_str!("../prompts/grep.md"), parameters)
}

fn find() -> ToolSpec {
    let parameters = object(
        &["pattern"],
        json!({
            "pattern": field("string", "A glob, such as src/**/*.rs. Without a slash it matches names at any depth"),
            "path": field("string", "The folder to search. Without it, the working folder"),
            "limit": field("number", "The most paths to return, instead of 1000"),
        }),
    );
    search("find", "Find files and folders by name", include_str!("../prompts/find.md"), parameters)
}

fn ls() -> ToolSpec {
    let properties = json!({
        "path": field("string", "The folder to list. Without it, the working folder"),
        "limit": field("number", "The most entries to return, instead of 500"),
    });
    let parameters = json!({ "type": "object", "properties": properties });
    search("ls", "List what is in a folder", include_str!("../prompts/ls.md"), parameters)
}

fn search(name: &str, snippet: &str, description: &str, parameters: Value) -> ToolSpec {
    ToolSpec { replay: Replay::Safe, default_active: false, ..spec(name, snippet, description, parameters) }
}

fn spec(name: &str, snippet: &str, description: &str, parameters: Value) -> ToolSpec {
    let tool = Tool { name: name.into(), description: description.trim_end().into(), parameters };
    ToolSpec { prompt_snippet: Some(snippet.into()), is_core: true, ..ToolSpec::new(tool) }
}

fn object(required: &[&str], properties: Value) -> Value {
    json!({ "type": "object", "required": required, "properties": properties })
}

fn field(kind: &str, description: &str) -> Value {
    json!({ "type": kind, "description": description })
}

fn path() -> Value {
    field("string", "The file's path, absolute or from the working folder")
}
