use std::io::{Cursor, Write};

use viewproof_core::Fault;
use viewproof_world::Pack;

fn png(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image::RgbImage::from_pixel(width, height, image::Rgb([9, 8, 7]))
        .write_to(&mut bytes, image::ImageFormat::Png)
        .unwrap();
    bytes.into_inner()
}

fn zipped(files: &[(&str, &[u8])]) -> Result<Pack, Fault> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let mut zip = zip::ZipWriter::new(&mut file);
    for (name, bytes) in files {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap();
    Pack::open(file.path())
}

#[test]
fn a_zip_made_as_people_make_them_equals_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    let stone = png(8, 8);
    std::fs::create_dir(folder.path().join("blocks")).unwrap();
    std::fs::write(folder.path().join("blocks/stone.png"), &stone).unwrap();
    let expected = Pack::open(folder.path()).unwrap();
    assert_ne!(expected, Pack::default());
    for name in ["blocks/stone.png", "My pack/blocks/stone.png", "Blocks\\Stone.PNG", "./blocks/stone.png"] {
        let files = [
            (name, &stone[..]),
            ("__MACOSX/blocks/._stone.png", b"junk"),
            ("../blocks/sand.png", &stone),
            ("README", b""),
        ];
        assert_eq!(zipped(&files).as_ref(), Ok(&expected), "{name}");
    }
}

#[test]
fn a_bad_pack_names_the_entry_and_the_cause() {
    let good = png(8, 8);
    let bomb = vec![0; 5 << 20];
    type Entry<'a> = (&'a str, &'a [u8]);
    let cases: [(&[Entry<'_>], &str); _] = [
        (&[("stone.png", &good)], "no blocks/NAME.png"),
        (&[("blocks/sand.png", &png(8, 16))], "blocks/sand.png: it is 8x16"),
        (&[("blocks/sand.png", &png(257, 257))], "at most 256"),
        (&[("blocks/sand.png", &good[..40])], "blocks/sand.png: "),
        (&[("blocks/sand.png", &bomb)], "which is the limit"),
        (&[("a/blocks/sand.png", &good), ("b/blocks/sand.png", &good)], "a second sand"),
    ];
    for (files, phrase) in cases {
        let error = zipped(files).unwrap_err().to_string();
        assert!(error.contains(phrase), "{error}");
    }
    assert!(
        Pack::open("Cargo.toml".as_ref())
            .unwrap_err()
            .to_string()
            .contains("neither a folder nor a whole zip")
    );
}
