use pier_testkit::{Answer, Seen, Turn};

/// Makes the call in `call TOOL JSON` and repeats its result, and otherwise repeats the message's first line.
pub fn obedient(request: &Seen) -> Answer {
    if let Some(result) = request.latest_results().first() {
        return Answer::text(*result);
    }
    // Notices and briefings follow the person's message.
    let turns = request.turns.iter().rev();
    let latest: Vec<_> = turns.map_while(|turn| if let Turn::User(text) = turn { Some(text) } else { None }).collect();
    match latest.iter().flat_map(|text| text.lines().rev()).find_map(order) {
        Some((tool, arguments)) => Answer::default().and_raw_call(tool, arguments),
        None => Answer::text(format!("re: {}", latest.last().and_then(|text| text.lines().next()).unwrap_or_default())),
    }
}

/// In a group, the speaker's name and the bot's come first.
fn order(line: &str) -> Option<(&str, &str)> {
    let (before, rest) = line.split_once("call ")?;
    rest.split_once(' ').filter(|_| before.is_empty() || before.starts_with(['[', '@']))
}
