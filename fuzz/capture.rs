#![no_main]

use std::io::Write;

// The input is a file, and then the same bytes unpacked: the JSON's length in 32 bits, the JSON, and the contents.
libfuzzer_sys::fuzz_target!(
    // The reader turns a panic of wgpu's validation into a refusal, so only one that escapes is a failure.
    init: std::panic::set_hook(Box::new(|_| ())),
    |input: &[u8]| {
        drop(viewproof_device::read_capture(input));
        let Some((&length, rest)) = input.split_first_chunk() else { return };
        let json = u64::from(u32::from_le_bytes(length)).min(rest.len() as u64);
        let lengths = [json, rest.len() as u64 - json].map(u64::to_le_bytes);
        let header = [b"viewproof capture\r\n\x01\0\0\0", lengths.as_flattened()].concat();
        let mut packer = flate2::write::ZlibEncoder::new(header, flate2::Compression::none());
        packer.write_all(rest).expect("it is in memory");
        drop(viewproof_device::read_capture(&*packer.finish().expect("it is in memory")));
    }
);
