//! The situations that a campaign should meet. One that no run meets is a hole in the simulator.

macro_rules! marks {
    ($($mark:ident $name:literal,)*) => {
        #[derive(Clone, Copy)]
        pub(crate) enum Mark { $($mark,)* }

        const NAMES: &[&str] = &[$($name,)*];
    };
}

marks! {
    FrameWaited "frame-waited-for-a-readback",
    FrameDropped "frame-dropped-by-a-full-ring",
    FrameStalled "frame-stalled-on-a-stuck-fence",
    SlotOrphaned "upload-slot-orphaned",
    ReadbackFailed "readback-failed",
    ReadbackLost "readback-lost",
    ReadbackOvertook "readback-overtook-another",
    ReadbackOfOldSize "readback-arrived-after-a-resize",
    AllocationRefused "allocation-refused",
    WriteRefused "write-refused",
    ReleaseRefused "release-refused",
    LostInSubmit "device-lost-in-a-submit",
    LostInPoll "device-lost-in-a-poll",
    LostInWait "device-lost-in-a-wait",
    LostInOpen "device-lost-while-it-opened",
    OnceRedrawn "once-view-redrawn-after-a-loss",
    ConsumerFailed "consumer-failed",
    ConsumerDawdled "consumer-was-slow",
    ClosedItself "callback-closed-itself",
    ClosedPeers "callback-closed-its-peers",
    ClosedView "callback-closed-its-view",
    ResizedView "callback-resized-its-view",
    Subscribed "callback-added-a-subscriber",
    KeptOffScreen "frame-kept-off-the-screen",
    HookFailed "view-hook-failed",
    TargetAbsent "followed-target-absent",
    WokenByReader "view-drawn-only-for-its-reader",
    ReadUndrawn "view-read-before-it-drew",
    ModelGated "model-gated-in-one-view",
    HistoryChecked "picture-with-history-checked",
    WorldChecked "picture-of-a-world-checked",
    LoadingChecked "picture-of-a-loading-world-checked",
    HistoryOfWorldChecked "picture-of-a-world-with-history-checked",
    WindowChecked "window-checked",
    HeadsetChecked "picture-of-a-headset-checked",
    SharedTargetChecked "shared-target-checked",
    CycleChecked "picture-in-a-cycle-checked",
    MessageLost "message-lost",
    MessageRepeated "message-repeated",
    StaleRequest "request-of-an-old-epoch-arrived",
    StaleReply "reply-of-an-old-epoch-arrived",
    TimedOut "subscription-timed-out",
    ChunkShared "chunk-held-by-two-cameras",
    JobOvertook "job-overtook-another",
    Disconnected "views-failed-by-a-disconnect",
    HealedByHeartbeat "converged-only-after-a-heartbeat",
}

const _: () = assert!(NAMES.len() <= u64::BITS as usize);

impl Mark {
    /// `reached` has a bit for each mark.
    pub fn missing_from(reached: u64) -> Vec<&'static str> {
        NAMES.iter().zip(0..).filter(|(_, bit)| reached & 1 << bit == 0).map(|(name, _)| *name).collect()
    }
}
