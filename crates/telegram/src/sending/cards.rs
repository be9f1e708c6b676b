//! How each piece of a letter looks. Only a model's or a plugin's Markdown is parsed: all else is shown as it is.

use pier_botapi::{Button, Document, Format};
use pier_core::Question;
use pier_service::actions::{Action, ActionState};
use pier_service::chats::{Piece, clip};
use serde_json::Value;

use crate::controls::Control;

/// A keyboard holds 100 buttons.
const MOST_OPTIONS: usize = 90;
/// In characters. Clients cut a longer label.
const LONGEST_LABEL: usize = 40;

pub struct Card {
    pub document: Document,
    pub format: Format,
    /// Goes under the last part.
    pub keyboard: Vec<Vec<Button>>,
}

impl Card {
    pub fn of(piece: &Piece, richest: Format) -> Self {
        let blank = Document::default();
        let (format, (document, keyboard)) = match piece {
            Piece::Text(text) => (Format::Plain, (blank.text(text), Vec::new())),
            Piece::Markdown(text) => (richest, (blank.markdown(text), Vec::new())),
            Piece::Question { id, question } => (Format::Html, ask(id, question)),
            Piece::Action(action) => (Format::Html, present(action)),
        };
        Self { document, format, keyboard }
    }
}

fn ask(id: &str, question: &Question) -> (Document, Vec<Vec<Button>>) {
    let titled =
        |title: &str| Document::default().text(if title.trim().is_empty() { "An extension asks:" } else { title });
    let choose = |at, label: &str| Control::Choose(id.to_owned(), at).button(label);
    let cancel = vec![Control::Dismiss(id.to_owned()).button("Cancel")];
    match question {
        Question::Confirm { title, message } => {
            (titled(title).text(message), vec![vec![choose(0, "Yes"), choose(1, "No")]])
        }
        Question::Select { title, options } => {
            let fits = |option: &String| !option.trim().is_empty() && option.chars().count() <= LONGEST_LABEL;
            let is_listed = options.len() > MOST_OPTIONS || !options.iter().all(fits);
            let numbered = |(at, option): (usize, &String)| format!("{}. {option}", at + 1);
            let mut document = titled(title);
            if is_listed {
                document = document.text(&Vec::from_iter(options.iter().enumerate().map(numbered)).join("\n"));
            }
            if options.len() > MOST_OPTIONS {
                document = document.text("For an option without a button, send its text.");
            }
            let row = |(at, option): (usize, &String)| {
                vec![choose(at, &if is_listed { clip(&numbered((at, option)), LONGEST_LABEL) } else { option.clone() })]
            };
            (document, options.iter().enumerate().take(MOST_OPTIONS).map(row).chain([cancel]).collect())
        }
        Question::Input { title, placeholder: example } | Question::Editor { title, prefill: example } => {
            let document = example.iter().fold(titled(title), |document, example| document.code(example));
            (document.text("Your next message is the answer."), vec![cancel])
        }
    }
}

fn present(action: &Action) -> (Document, Vec<Vec<Button>>) {
    let Action { id, kind, preview, payload, .. } = action;
    let said = |words: &str| Document::default().text(&format!("{kind}: {words}"));
    let document = match action.state {
        ActionState::Pending => {
            let document = said("this waits for your approval.").text(preview).text("Exactly this will be sent:");
            let row =
                vec![Control::Approve(id.clone()).button("Approve"), Control::Reject(id.clone()).button("Reject")];
            return (document.code(&exact(payload)), vec![row]);
        }
        ActionState::Sending | ActionState::Unknown => {
            let document = said("it may or may not have had its effect, and will not be sent again.");
            return (document, vec![vec![Control::Reconcile(id.clone()).button("Check again")]]);
        }
        ActionState::Succeeded => action.result.iter().fold(said("done."), |document, it| document.code(&exact(it))),
        ActionState::Failed => {
            said(&format!("it failed, and had no effect ({}).", action.error.as_deref().unwrap_or("")))
        }
        ActionState::Rejected => said("rejected. Nothing was sent."),
        ActionState::Expired => said("the proposal has expired. Nothing was sent."),
        ActionState::Revoked => said("the proposal is void. Nothing was sent."),
    };
    (document, Vec::new())
}

/// JSON in which nothing hides: characters that are invisible or reorder text are escaped.
fn exact(value: &Value) -> String {
    let mut shown = String::new();
    for character in format!("{value:#}").chars() {
        match character {
            '\u{7f}'..='\u{9f}'
            | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e007f}' => {
                shown.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
            }
            _ => shown.push(character),
        }
    }
    shown
}
