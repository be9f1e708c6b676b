//! An extension's questions, put to the person who is logging in.

use std::io::{BufRead, Read};

use async_trait::async_trait;
use pier_core::{Answer, Dialogs, Question};
use tokio::sync::{Mutex, mpsc};

use crate::failure::say;

/// In bytes, for all the answers together.
const LONGEST_INPUT: u64 = 1 << 20;

/// Asks on standard error, and reads a line of standard input for each answer.
#[derive(Default)]
pub struct Terminal(Mutex<Option<mpsc::Receiver<String>>>);

/// On a thread of its own, so that a question can be withdrawn without losing the next line.
fn read_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut typed = std::io::stdin().lock().take(LONGEST_INPUT).lines().map_while(Result::ok);
        typed.try_for_each(|line| sender.blocking_send(line.trim().to_owned()))
    });
    lines
}

#[async_trait]
impl Dialogs for Terminal {
    async fn ask(&self, question: Question) -> Option<Answer> {
        let mut lines = self.0.lock().await;
        let lines = lines.get_or_insert_with(read_lines);
        match question {
            Question::Input { title, placeholder: hint } | Question::Editor { title, prefill: hint } => {
                say(&hint.map_or_else(|| title.clone(), |hint| format!("{title} ({hint})")));
                lines.recv().await.map(Answer::Text)
            }
            Question::Confirm { title, message } => {
                say(&format!("{title} {message} (y/n)"));
                Some(Answer::Confirmed(lines.recv().await?.starts_with(['y', 'Y'])))
            }
            Question::Select { title, options } => loop {
                say(&format!("{title} (type a number)"));
                options.iter().zip(1..).for_each(|(option, number)| say(&format!("  {number}. {option}")));
                let number = lines.recv().await?.parse::<usize>().ok();
                if let Some(chosen) = number.and_then(|number| options.get(number.checked_sub(1)?)) {
                    return Some(Answer::Text(chosen.clone()));
                }
            },
        }
    }

    fn notify(&self, text: &str, _level: &str) {
        text.lines().for_each(say);
    }
}
