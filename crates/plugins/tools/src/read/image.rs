//! Turns an image file into one that every provider accepts. A rejected image would fail each later request of
//! its thread, so only what decodes here is attached.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::os::unix::fs::FileExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;
use image::{DynamicImage, GenericImageView, ImageDecoder, ImageFormat, ImageReader, ImageResult};
use parking_lot::Mutex;
use pier_model::{Image, Part};

use crate::truncation::Size;

const LARGEST_FILE: u64 = 64 * 1024 * 1024;
const LARGEST_DECODED: u64 = 256 * 1024 * 1024;
const LONGEST_DECODED_SIDE: u32 = 65_535;
/// Pi's limits: 2000 pixels a side, and 4.5 MB of base64.
const LONGEST_SIDE: u32 = 2000;
const LARGEST_ATTACHMENT: usize = 9 * 512 * 1024 / 4 * 3 - 3;
const JPEG_QUALITY: u8 = 80;

static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// Why an image is not attached.
#[derive(Debug, thiserror::Error)]
pub(super) enum Omitted {
    #[error("the file is larger than {}", Size(LARGEST_FILE))]
    LargeFile,
    #[error("{0}x{1} pixels are too many to decode")]
    ManyPixels(u32, u32),
    #[error("it could not be decoded ({0})")]
    Corrupt(#[from] image::ImageError),
    #[error("it could not be read ({0})")]
    Unreadable(#[from] io::Error),
}

pub(super) fn detect(file: &File) -> io::Result<Option<ImageFormat>> {
    let mut start = [0; 32];
    let length = file.read_at(&mut start, 0)?;
    Ok(image::guess_format(&start[..length]).ok().filter(|format| match format {
        ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::Gif | ImageFormat::WebP => true,
        // Text may begin with "BM" too, but does not go on with the size of a header.
        ImageFormat::Bmp => matches!(start[14..18], [12..=124, 0, 0, 0]),
        _ => false,
    }))
}

/// The attachment, and a note for each way in which it differs from the file.
pub(super) fn attach(file: &File, format: ImageFormat) -> Result<(Image, Vec<String>), Omitted> {
    if file.metadata()?.len() > LARGEST_FILE {
        return Err(Omitted::LargeFile);
    }
    let _bounds_memory = ONE_AT_A_TIME.lock();
    let mut bytes = Vec::new();
    file.take(LARGEST_FILE).read_to_end(&mut bytes)?;
    fit(&bytes, format)
}

/// What a model can be shown of an image that did not come from a file: the image, or why it is left out. It blocks.
pub fn image_parts(bytes: &[u8]) -> Vec<Part> {
    let _bounds_memory = ONE_AT_A_TIME.lock();
    match image::guess_format(bytes).map_err(Omitted::from).and_then(|format| fit(bytes, format)) {
        Ok((image, notes)) => notes.into_iter().map(Part::text).chain([Part::Image(image)]).collect(),
        Err(reason) => vec![Part::text(format!("[Image omitted: {reason}.]"))],
    }
}

fn fit(bytes: &[u8], format: ImageFormat) -> Result<(Image, Vec<String>), Omitted> {
    let original = decode(bytes, format)?;
    let (width, height) = original.dimensions();
    if width.max(height) <= LONGEST_SIDE && bytes.len() <= LARGEST_ATTACHMENT && travels_as_is(bytes, format) {
        return Ok((attachment(bytes, format), Vec::new()));
    }

    let mut side = width.max(height).min(LONGEST_SIDE);
    let (shown, (bytes, new_format)) = loop {
        let scaled = scale(&original, side);
        let may_be_lossy = format == ImageFormat::Jpeg || scaled.dimensions() != (width, height);
        match encode(&scaled, may_be_lossy)? {
            Some(encoded) => break (scaled.dimensions(), encoded),
            None => side = side * 3 / 4,
        }
    };
    let mut notes = Vec::new();
    if matches!(format, ImageFormat::Bmp | ImageFormat::Gif) {
        notes.push(format!("[Image converted from {} to {}.]", format.to_mime_type(), new_format.to_mime_type()));
    }
    if shown != (width, height) {
        let factor = f64::from(width.max(height)) / f64::from(side);
        notes.push(format!(
            "[Image: original {width}x{height}, displayed at {}x{}. Multiply coordinates by {factor:.2} to map to \
             original image.]",
            shown.0, shown.1
        ));
    }
    Ok((attachment(&bytes, new_format), notes))
}

fn attachment(bytes: &[u8], format: ImageFormat) -> Image {
    Image { data: BASE64_STANDARD.encode(bytes), mime_type: format.to_mime_type().to_owned() }
}

/// The first frame, upright. Its size is checked before any pixel is decoded.
fn decode(bytes: &[u8], format: ImageFormat) -> Result<DynamicImage, Omitted> {
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    if decoder.total_bytes() > LARGEST_DECODED || width.max(height) > LONGEST_DECODED_SIDE {
        return Err(Omitted::ManyPixels(width, height));
    }
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// Whether the file is complete, still, and in a format that all providers take. The decoders here forgive a
/// missing end, and theirs may not.
fn travels_as_is(bytes: &[u8], format: ImageFormat) -> bool {
    const ANIMATED: u8 = 2;
    match format {
        ImageFormat::Png => bytes.ends_with(b"IEND\xae\x42\x60\x82"),
        ImageFormat::Jpeg => bytes.ends_with(b"\xff\xd9"),
        ImageFormat::WebP => {
            bytes.get(4..8) == Some(&(bytes.len() as u32 - 8).to_le_bytes())
                && !matches!(bytes.get(12..21), Some([b'V', b'P', b'8', b'X', .., flags]) if flags & ANIMATED != 0)
        }
        _ => false,
    }
}

fn scale(image: &DynamicImage, side: u32) -> DynamicImage {
    match image.width().max(image.height()) {
        longest if longest == side => image.clone(),
        // Averaging looks as good from here on, and needs no floating-point copy of a huge image.
        longest if longest > 2 * side => image.thumbnail(side, side),
        _ => image.resize(side, side, FilterType::CatmullRom),
    }
}

/// PNG, or JPEG where only that fits or where `may_be_lossy` and it is smaller. `None` if neither fits.
fn encode(image: &DynamicImage, may_be_lossy: bool) -> ImageResult<Option<(Vec<u8>, ImageFormat)>> {
    let mut best = (Vec::new(), ImageFormat::Png);
    image.write_to(Cursor::new(&mut best.0), ImageFormat::Png)?;
    let is_opaque = || !image.has_alpha() || image.pixels().all(|(_, _, pixel)| pixel[3] == u8::MAX);
    if (may_be_lossy || best.0.len() > LARGEST_ATTACHMENT) && is_opaque() {
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&image.to_rgb8())?;
        if jpeg.len() < best.0.len() {
            best = (jpeg, ImageFormat::Jpeg);
        }
    }
    Ok((best.0.len() <= LARGEST_ATTACHMENT).then_some(best))
}
