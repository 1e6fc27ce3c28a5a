use viewproof_core::VideoMode;

#[test]
fn a_mode_reads_back_as_it_is_written() {
    for text in ["windowed", "1920:1080:60"] {
        assert_eq!(text.parse().map(|mode: VideoMode| mode.to_string()).as_deref(), Ok(text));
    }
    assert_eq!(String::from("8:6:5").try_into(), Ok(VideoMode::Fullscreen([8, 6, 5])));
    assert_eq!(" 640 : 480 : 75\r".parse(), Ok(VideoMode::Fullscreen([640, 480, 75])));
    for text in ["", "1920x1080", "1920:1080", "1:2:3:4", "0:480:60", "-1:480:60", "99999999999:1:1"] {
        assert!(
            text.parse::<VideoMode>().is_err_and(|error| error.to_string().contains("W:H:RATE")),
            "{text}"
        );
    }
}

#[test]
fn a_request_takes_the_mode_with_the_least_summed_difference() {
    let nearest = |mode: VideoMode, listed: &[[u32; 3]]| mode.nearest(listed.iter().copied(), |mode| *mode);
    let wanted = VideoMode::Fullscreen([800, 600, 60]);
    let near = [810, 610, 70];
    let wide = [831, 600, 60];
    assert_eq!(nearest(wanted, &[wide, [u32::MAX; 3], near, [790, 590, 50]]), Some(near));
    assert_eq!([nearest(wanted, &[]), nearest(VideoMode::Windowed, &[near])], [None; 2]);
}
