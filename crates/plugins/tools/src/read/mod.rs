pub(crate) mod image;
mod scan;
mod text;

use pier_config::Secrets;
use pier_core::ToolOutput;
use pier_model::{Modality, Model, Part};
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::error::ToolError;
use crate::files::Files;

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: String,
    offset: Option<f64>,
    limit: Option<f64>,
}

pub(crate) fn run(
    arguments: Arguments,
    files: &Files,
    secrets: &Secrets,
    model: Option<&Model>,
    cancel: &CancellationToken,
) -> Result<ToolOutput, ToolError> {
    let target = files.find(&arguments.path)?;
    let file = target.open_to_read()?;
    let Some(format) = image::detect(&file).map_err(ToolError::io("read", &target.path))? else {
        let selection = scan::Selection {
            skip: (arguments.offset.unwrap_or_default() as u64).saturating_sub(1),
            take: arguments.limit.filter(|limit| *limit >= 0.0).map(|limit| limit as u64),
        };
        return text::read(&target, &file, selection, secrets, cancel);
    };

    let heading = |mime_type: &str| format!("Read image file {} [{mime_type}]", target.shown);
    let (image, notes) = match image::attach(&file, format) {
        Ok(attachment) => attachment,
        Err(reason) => {
            let text = format!("{}\n[Image omitted: {reason}.]", heading(format.to_mime_type()));
            return Ok(text::output(text, None));
        }
    };
    let note = [vec![heading(&image.mime_type)], notes].concat().join("\n");
    let blind = model.filter(|model| !model.input.contains(&Modality::Image));
    Ok(ToolOutput {
        details: blind.map(|model| json!({ "imageUnsupportedByModel": model.id })),
        structured_content: Some(
            json!({ "type": "image", "data": image.data, "mimeType": image.mime_type, "note": note }),
        ),
        content: vec![Part::text(note), Part::Image(image)],
        ..ToolOutput::default()
    })
}
