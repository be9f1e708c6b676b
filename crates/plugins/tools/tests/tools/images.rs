use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, GenericImageView, ImageFormat, RgbImage, RgbaImage};
use pier_model::Part;
use serde_json::json;

use crate::fixture::{Fixture, text};

fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    image.into().write_to(Cursor::new(&mut bytes), format).unwrap();
    bytes
}

fn noise(width: u32, height: u32) -> RgbImage {
    let mut image = RgbImage::new(width, height);
    fastrand::Rng::with_seed(1).fill(&mut image);
    image
}

/// The note, and the attachment if there is one. Its type must be the one that it is labelled with.
async fn read(bytes: &[u8]) -> (String, Option<Vec<u8>>) {
    let fixture = Fixture::new().await;
    fixture.put("picture.txt", bytes);
    let output = fixture.call("read", json!({ "path": "picture.txt" })).await;
    let Some(Part::Image(image)) = output.content.get(1) else { return (text(&output), None) };
    let bytes = BASE64_STANDARD.decode(&image.data).unwrap();
    assert_eq!(image::guess_format(&bytes).unwrap().to_mime_type(), image.mime_type);
    assert!(image.data.len() < 9 * 512 * 1024);
    (text(&output), Some(bytes))
}

#[tokio::test]
async fn a_small_image_is_attached_unchanged_whatever_its_name() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP] {
        let bytes = encoded(noise(20, 10), format);
        assert_eq!(
            read(&bytes).await,
            (format!("Read image file picture.txt [{}]", format.to_mime_type()), Some(bytes))
        );
    }
}

#[tokio::test]
async fn formats_that_some_provider_refuses_become_png() {
    for format in [ImageFormat::Bmp, ImageFormat::Gif] {
        let (note, bytes) = read(&encoded(noise(20, 10), format)).await;
        assert!(note.ends_with(&format!("[Image converted from {} to image/png.]", format.to_mime_type())), "{note}");
        assert_eq!(image::load_from_memory(&bytes.unwrap()).unwrap().dimensions(), (20, 10));
    }
}

#[tokio::test]
async fn a_large_image_is_scaled_and_says_so() {
    for (from, to, factor) in [((2500, 20), (2000, 16), "1.25"), ((1, 10_000), (1, 2000), "5.00")] {
        let (note, bytes) = read(&encoded(RgbaImage::new(from.0, from.1), ImageFormat::Png)).await;
        let sizes =
            format!("original {}x{}, displayed at {}x{}. Multiply coordinates by {factor}", from.0, from.1, to.0, to.1);
        assert!(note.contains(&sizes), "{note}");
        let shown = image::load_from_memory(&bytes.unwrap()).unwrap();
        assert_eq!((shown.dimensions(), shown.has_alpha()), (to, true));
    }
}

#[tokio::test]
async fn a_heavy_image_is_compressed_below_the_limit() {
    let (note, bytes) = read(&encoded(noise(1100, 1100), ImageFormat::Bmp)).await;
    assert!(note.contains("[image/jpeg]") && bytes.is_some(), "{note}");
}

#[tokio::test]
async fn a_file_that_was_cut_short_is_never_attached_as_it_is() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP, ImageFormat::Gif] {
        let whole = encoded(noise(40, 40), format);
        for length in [20, whole.len() / 2, whole.len() - 1] {
            match read(&whole[..length]).await {
                (note, None) => assert!(note.contains("[Image omitted: it could not be decoded"), "{note}"),
                (_, Some(bytes)) => assert!(bytes != whole[..length] && image::load_from_memory(&bytes).is_ok()),
            }
        }
    }
}

#[tokio::test]
async fn a_small_file_that_claims_a_huge_size_is_not_decoded() {
    let mut bomb = encoded(noise(1, 1), ImageFormat::Bmp);
    bomb[18..26].copy_from_slice(&[30_000_u32.to_le_bytes(); 2].concat());
    let note = "Read image file picture.txt [image/bmp]\n[Image omitted: 30000x30000 pixels are too many to decode.]";
    assert_eq!(read(&bomb).await, (note.to_owned(), None));
}
