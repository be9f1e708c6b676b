use pier_review::Command::{self, Answer, Cancel, Fix, Review, Status};

use crate::jumble;

const PIECES: &[&str] = &[
    "@pier",
    "@PIER[bot]",
    "@",
    " ",
    "    ",
    "\n",
    "\r\n",
    "\n\n",
    "> ",
    "`",
    "```",
    "fix",
    "stop",
    "é",
    "İ",
    "<b>",
    "- ",
];

fn command(comment: &str) -> Option<Command> {
    Command::of(comment, "pier")
}

#[test]
fn the_words_after_the_tag_choose_the_command() {
    let cases = [
        ("@pier", Review),
        ("@Pier[BOT] Review.", Review),
        ("@pier rereview", Review),
        ("@pier, could you review the locking?", Review),
        ("@pier status?", Status),
        ("@pier cancel", Cancel),
        ("@pier: stop please\nI will do it myself", Cancel),
        ("@pier fix the typo", Fix),
        ("Thanks.\r\n  @pier please implement it", Fix),
        ("@pier would you please address these?", Fix),
        ("@pier\nfinish the last case", Fix),
        ("> @pier cancel\n\n@pier fix it", Fix),
        ("@pier stop using unwrap here, or not?", Answer),
        ("@pier status codes look wrong", Answer),
        ("@pier how would you fix this?", Answer),
        ("@pier don't fix it", Answer),
        ("@pier fixtures are where?", Answer),
        ("@pier\n> fix it", Answer),
    ];
    for (comment, expected) in cases {
        assert_eq!(command(comment), Some(expected), "{comment:?}");
    }
}

#[test]
fn a_tag_that_is_shown_or_is_for_someone_else_is_none() {
    let comments = [
        "ask @pier fix",
        "@pierre fix",
        "@pier-two fix",
        "@pier/core fix",
        "> @pier fix",
        "> They said:\n@pier fix",
        "```\n@pier fix\n```",
        "~~~\n@pier fix",
        "    @pier fix",
        "Type `\n@pier fix` to ask",
        "<!--\n@pier fix\n-->",
        "See <!-- this:\n@pier fix --> here",
    ];
    for comment in comments {
        assert_eq!(command(comment), None, "{comment:?}");
    }
}

#[test]
fn quoting_or_fencing_any_comment_silences_it_and_a_tag_before_it_is_heard() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut heard = 0;
    for _ in 0..3_000 {
        let comment = jumble(&mut random, PIECES, 12);
        heard += usize::from(command(&comment).is_some());
        let quoted = format!("> {}", comment.replace('\n', "\n> "));
        assert_eq!(command(&quoted), None, "{quoted:?}");
        assert_eq!(command(&format!("~~~\n{comment}\n~~~")), None, "{comment:?}");
        assert_eq!(command(&format!("@pier status\n\n{comment}")), Some(Status), "{comment:?}");
    }
    assert!(heard > 100, "only {heard} of the comments had a tag to silence");
}
