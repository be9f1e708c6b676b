//! The methods, with the limits that `@grammyjs/types` documents.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::serve::{CONFLICT, Refusal};
use super::state::{Bot, State, merge};
use super::{ChatMessage, markup, rich};

type Outcome<T = Value> = Result<T, Refusal>;

pub(super) struct Request {
    pub params: Value,
    pub file: Option<(String, Vec<u8>)>,
}

/// What a message says, apart from its keyboard.
struct Content {
    format: &'static str,
    source: String,
    text: String,
    links: Vec<String>,
    /// For the message's JSON.
    fields: Value,
}

pub(super) fn call(bot: &Bot, method: &str, request: &Request) -> Outcome {
    let params = &request.params;
    let done = |checked: Outcome<()>| checked.map(|()| Value::Bool(true));
    match method {
        "getMe" => Ok(me(bot)),
        "getUpdates" => poll(bot, params),
        "sendMessage" => send(bot, request, text(params, 1)?),
        "sendRichMessage" => send(bot, request, rich_text(params)?),
        "sendPhoto" => send(bot, request, upload(bot, request, "photo")?),
        "sendDocument" => send(bot, request, upload(bot, request, "document")?),
        "sendMessageDraft" => done(text(params, 0).and_then(|_| draft(params))),
        "sendRichMessageDraft" => done(rich_text(params).and_then(|_| draft(params))),
        "editMessageText" if params["text"].is_null() => edit(bot, params, Some(rich_text(params)?)),
        "editMessageText" => edit(bot, params, Some(text(params, 1)?)),
        "editMessageReplyMarkup" => edit(bot, params, None),
        "deleteMessage" => {
            done(bot.change(|state| find(state, params, "delete").map(|(all, at)| drop(all.remove(at)))))
        }
        "sendChatAction" => done(chat(params).and(length(params, "action", 1, 32))),
        "answerCallbackQuery" => {
            done(length(params, "text", 0, 200).and_then(|()| answer_tap(bot, &params["callback_query_id"])))
        }
        "setMyCommands" => done(commands(params)),
        "editForumTopic" => done(chat(params).and(length(params, "name", 0, 128))),
        "getFile" => file(&bot.state.lock(), params),
        _ => Err(Refusal::Broke(404, "Not Found: method not found".to_owned())),
    }
}

fn me(bot: &Bot) -> Value {
    let mut me = bot.user();
    merge(
        &mut me,
        json!({ "can_join_groups": true, "has_topics_enabled": true, "allows_users_to_create_topics": true }),
    );
    let lacks = "can_read_all_group_messages supports_inline_queries can_connect_to_business has_main_web_app \
        can_manage_bots supports_join_request_queries";
    lacks.split(' ').for_each(|ability| me[ability] = false.into());
    me
}

fn poll(bot: &Bot, params: &Value) -> Outcome {
    let limit = params["limit"].as_u64().unwrap_or(100).clamp(1, 100) as usize;
    let timeout = Duration::from_secs(params["timeout"].as_u64().unwrap_or(0));
    let this_poll = bot.change(|state| {
        state.updates.retain(|update| update["update_id"].as_i64() >= params["offset"].as_i64());
        state.polls += 1;
        state.is_polling = true;
        state.polls
    });
    let allowed = params["allowed_updates"].as_array().filter(|kinds| !kinds.is_empty());
    let is_allowed = |update: &Value| {
        allowed.is_none_or(|kinds| kinds.iter().filter_map(Value::as_str).any(|kind| update.get(kind).is_some()))
    };
    let mut state = bot.state.lock();
    let must_wait = |state: &mut State| {
        state.updates.retain(is_allowed);
        state.updates.is_empty() && state.polls == this_poll
    };
    bot.changed.wait_while_for(&mut state, must_wait, timeout);
    if state.polls != this_poll {
        return Err(Refusal::Declined(409, CONFLICT.to_owned()));
    }
    state.is_polling = false;
    Ok(state.updates.iter().take(limit).cloned().collect())
}

fn text(params: &Value, shortest: usize) -> Outcome<Content> {
    let source = params["text"].as_str().unwrap_or_default();
    let (format, (text, links)) = match params["parse_mode"].as_str() {
        None => ("plain", (source.to_owned(), Vec::new())),
        Some("HTML") => ("html", markup::read_html(source).map_err(|why| format!("can't parse entities: {why}"))?),
        Some(_) => return Err("the stand-in reads no parse_mode but HTML".into()),
    };
    if text.trim().len() < shortest {
        return Err("message text is empty".into());
    }
    if text.encode_utf16().count() > 4096 {
        return Err("message is too long".into());
    }
    let fields = json!({ "text": text, "rich_message": null });
    Ok(Content { format, source: source.to_owned(), text, links, fields })
}

fn rich_text(params: &Value) -> Outcome<Content> {
    let input = &params["rich_message"];
    let blocks = rich::blocks(input).map_err(|why| format!("can't parse rich message: {why}"))?;
    let source = input["html"].as_str().map_or_else(|| input.to_string(), str::to_owned);
    let links = rich::objects(&blocks).into_iter().filter(|object| object["type"] == "url");
    let links = links.filter_map(|link| Some(link["url"].as_str()?.to_owned())).collect();
    let text = rich::text(&blocks).trim_end().to_owned();
    Ok(Content {
        format: "rich",
        source,
        text,
        links,
        fields: json!({ "rich_message": { "blocks": blocks }, "text": null }),
    })
}

fn upload(bot: &Bot, request: &Request, format: &'static str) -> Outcome<Content> {
    let (name, bytes) = request.file.as_ref().ok_or("there is no file in the request")?;
    length(&request.params, "caption", 0, 1024)?;
    if bytes.is_empty() {
        return Err("file must be non-empty".into());
    }
    if bytes.len() > if format == "photo" { 10 << 20 } else { 50 << 20 } {
        return Err(Refusal::Broke(413, "Request Entity Too Large".to_owned()));
    }
    let mut file = bot.state.lock().add_file(bytes.clone());
    let caption = &request.params["caption"];
    let fields = if format == "photo" {
        merge(&mut file, photo_size(bytes)?);
        json!({ "photo": [file], "caption": caption })
    } else {
        file["file_name"] = name.as_str().into();
        json!({ "document": file, "caption": caption })
    };
    let text = caption.as_str().unwrap_or_default().to_owned();
    Ok(Content { format, source: text.clone(), text, links: Vec::new(), fields })
}

/// The only image format that the stand-in knows is PNG.
fn photo_size(bytes: &[u8]) -> Outcome {
    let number = |at: usize| Some(u64::from(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?)));
    let size = number(16).zip(number(20)).filter(|_| bytes.starts_with(b"\x89PNG"));
    let (width, height) = size.ok_or("IMAGE_PROCESS_FAILED")?;
    if width + height > 10_000 || width.max(height) > 20 * width.min(height) {
        return Err("PHOTO_INVALID_DIMENSIONS".into());
    }
    Ok(json!({ "width": width, "height": height }))
}

fn send(bot: &Bot, request: &Request, content: Content) -> Outcome {
    let params = &request.params;
    let (chat, topic) = (chat(params)?, params["message_thread_id"].as_i64());
    let Content { format, source, text, links, fields } = content;
    bot.change(|state| {
        let mut json = state.new_message(bot.user(), chat, topic);
        merge(&mut json, fields);
        let buttons = set_keyboard(&mut json, params)?;
        let (id, file, at) = (json["message_id"].as_i64().unwrap_or_default(), request.file.clone(), Instant::now());
        let message = ChatMessage { id, topic, format, text, source, links, buttons, file, at, json: json.clone() };
        state.messages.entry(chat).or_default().push(message);
        Ok(json)
    })
}

fn edit(bot: &Bot, params: &Value, content: Option<Content>) -> Outcome {
    bot.change(|state| {
        let (messages, at) = find(state, params, "edit")?;
        let mut message = messages[at].clone();
        if let Some(Content { format, source, text, links, fields }) = content {
            merge(&mut message.json, fields);
            message = ChatMessage { format, source, text, links, ..message };
        }
        message.buttons = set_keyboard(&mut message.json, params)?;
        if message.json == messages[at].json && message.source == messages[at].source {
            return Err(Refusal::Declined(400, "Bad Request: message is not modified".to_owned()));
        }
        message.json["edit_date"] = message.json["date"].clone();
        messages[at] = message;
        Ok(messages[at].json.clone())
    })
}

fn find<'a>(state: &'a mut State, params: &Value, verb: &str) -> Outcome<(&'a mut Vec<ChatMessage>, usize)> {
    let messages = state.messages.entry(chat(params)?).or_default();
    let at = messages.iter().position(|message| params["message_id"] == message.id);
    let at = at.ok_or_else(|| Refusal::Declined(400, format!("Bad Request: message to {verb} not found")))?;
    Ok((messages, at))
}

/// Returns all the message's buttons, those in rich text first.
fn set_keyboard(message: &mut Value, params: &Value) -> Outcome<Vec<(String, Option<String>)>> {
    let markup = &params["reply_markup"];
    let rows = markup["inline_keyboard"].as_array().map(Vec::as_slice).unwrap_or_default();
    let rows: Vec<_> = rows.iter().filter_map(Value::as_array).collect();
    if rows.iter().any(|row| row.len() > 8) || rows.iter().map(|row| row.len()).sum::<usize>() > 100 {
        return Err("reply markup is too long".into());
    }
    merge(message, json!({ "reply_markup": (!rows.is_empty()).then_some(markup) }));
    let buttons = rich::buttons(&message["rich_message"]).into_iter().chain(rows.into_iter().flatten());
    Ok(buttons.map(rich::read_button).collect::<Result<_, _>>()?)
}

fn draft(params: &Value) -> Outcome<()> {
    match (chat(params)?, params["draft_id"].as_i64()) {
        (..0, _) => Err("drafts are for private chats".into()),
        (_, None | Some(0)) => Err("RANDOM_ID_INVALID".into()),
        _ => Ok(()),
    }
}

fn answer_tap(bot: &Bot, id: &Value) -> Outcome<()> {
    let answered = bot.state.lock().unanswered_taps.extract_if(.., |tap| id == tap.as_str()).count();
    let too_old = "Bad Request: query is too old and response timeout expired or query ID is invalid";
    if answered == 0 { Err(Refusal::Declined(400, too_old.to_owned())) } else { Ok(()) }
}

fn commands(params: &Value) -> Outcome<()> {
    let commands = params["commands"].as_array().filter(|all| all.len() <= 100).ok_or("BOT_COMMANDS_TOO_MUCH")?;
    commands.iter().try_for_each(|command| {
        let name = command["command"].as_str().unwrap_or_default();
        if !name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')) {
            return Err("BOT_COMMAND_INVALID".into());
        }
        length(command, "command", 1, 32).and(length(command, "description", 1, 256))
    })
}

fn file(state: &State, params: &Value) -> Outcome {
    let id = params["file_id"].as_str().and_then(|id| id.parse().ok()).filter(|&id| id < state.files.len());
    let id: usize = id.ok_or("invalid file_id")?;
    if state.files[id].len() > 20 << 20 {
        return Err(Refusal::Declined(400, "Bad Request: file is too big".to_owned()));
    }
    let mut file = state.file(id);
    file["file_path"] = format!("documents/file_{id}").into();
    Ok(file)
}

pub(super) fn download(bot: &Bot, path: &str) -> Outcome<Vec<u8>> {
    let id = path.strip_prefix("documents/file_").and_then(|id| id.parse::<usize>().ok());
    let bytes = id.and_then(|id| bot.state.lock().files.get(id).cloned());
    bytes.ok_or_else(|| Refusal::Broke(404, "Not Found".to_owned()))
}

fn chat(params: &Value) -> Outcome<i64> {
    Ok(params["chat_id"].as_i64().ok_or("chat_id is empty")?)
}

fn length(params: &Value, field: &str, shortest: usize, longest: usize) -> Outcome<()> {
    match params[field].as_str().unwrap_or_default().encode_utf16().count() {
        length if length < shortest => Err(format!("{field} is empty").into()),
        length if length > longest => Err(format!("{field} is too long").into()),
        _ => Ok(()),
    }
}
