//! Every rule that a run can break, with what it means.

macro_rules! rules {
    ($($constant:ident = $name:literal: $meaning:literal,)*) => {
        $(pub(crate) const $constant: &str = $name;)*

        pub(crate) fn meaning(rule: &str) -> Option<&'static str> {
            match rule {
                $($constant => Some($meaning),)*
                _ => None,
            }
        }
    };
}

rules! {
    BUDGETS_ARE_KEPT = "budgets-are-kept":
        "In one tick the server gives a camera no more tickets and snapshots than its budget.",
    CHANGES_APPLY_FROM_THE_NEXT_FRAME = "changes-apply-from-the-next-frame":
        "A change that a callback asks for is in force when the next frame is planned.",
    CLOSED_SUBSCRIBERS_GET_NOTHING = "closed-subscribers-get-nothing":
        "A subscriber that has been closed is never called again.",
    DIMENSIONS_STAY_APART = "dimensions-stay-apart":
        "While its world loads, a view shows no block or entity that its dimension never had.",
    DRAWS_READ_THEIR_SNAPSHOT = "draws-read-their-snapshot":
        "When the device runs a draw, however late, its buffer holds the bytes that were uploaded for that frame.",
    DUE_VIEWS_DRAW = "due-views-draw":
        "A frame draws just the views that are due, by their update modes and by who looks at them.",
    EACH_RELEASE_IS_TRIED_ONCE = "each-release-is-tried-once":
        "A resource is released once, even if the release fails.",
    EACH_REQUEST_ENDS_ONCE = "each-request-ends-once":
        "Each frame that is to be read back ends exactly once: delivered, dropped or failed.",
    EVERY_SUBSCRIBER_IS_CALLED = "every-subscriber-is-called":
        "Each open subscriber is called for each frame that is due to it.",
    FAILURES_ARE_REPORTED = "failures-are-reported":
        "A callback that fails is named in the frame's report, and nothing is reported that did not fail.",
    FRAMES_ARE_MISSED_ONLY_WITH_CAUSE = "frames-are-missed-only-with-cause":
        "A frame is dropped, failed or made to wait only when a fault or a full queue explains it.",
    FRAMES_ARE_NUMBERED = "frames-are-numbered":
        "A view's frames are numbered one after another.",
    FRAMES_ARRIVE_IN_ORDER = "frames-arrive-in-order":
        "A subscriber gets its frames in the order in which they were drawn.",
    FRAMES_HAVE_THEIR_OWN_PIXELS = "frames-have-their-own-pixels":
        "A frame comes with its own pixels and size, and never with another frame's.",
    HANDLES_ARE_LIVE = "handles-are-live":
        "Work names only resources that exist when it runs, and no handle is made twice.",
    IMAGES_OUTLIVE_THEIR_DELIVERY = "images-outlive-their-delivery":
        "An image that is lent to a callback exists until the callback returns.",
    MEMORY_IS_BOUNDED = "memory-is-bounded":
        "On a device that keeps up, the memory that is held stops growing.",
    NOTHING_LEAKS = "nothing-leaks":
        "After shutdown nothing is left on the device, the server or the client.",
    NOTHING_PANICS = "nothing-panics":
        "No call panics, whatever the faults.",
    ONLY_TAKERS_SKIP_THE_BLIT = "only-takers-skip-the-blit":
        "A view stays off the screen only while a subscriber takes its picture instead.",
    OPEN_SUBSCRIBERS_ARE_CALLED_IN_ORDER = "open-subscribers-are-called-in-order":
        "Each open subscriber is called once a frame, oldest first, and no closed one is.",
    PATIENT_CONSUMERS_MISS_NOTHING = "patient-consumers-miss-nothing":
        "No frame is dropped for a subscriber that has asked for every one.",
    PIXELS_MATCH_THE_VIEW_ALONE = "pixels-match-the-view-alone":
        "A delivered picture equals that view drawn alone, byte for byte. So does its part of a window or a shared target.",
    STORAGE_GOES_WITH_THE_LAST_SUBSCRIBER = "storage-goes-with-the-last-subscriber":
        "A view's captured image is released when its last subscriber closes.",
    SUBSCRIBERS_SHARE_ONE_CAPTURE = "subscribers-share-one-capture":
        "A frame is captured once, however many subscribers it has.",
    THE_DEVICE_TAKES_EVERY_CALL = "the-device-takes-every-call":
        "Every call to the device is one that a real device would accept.",
    THE_DEVICE_TAKES_EVERY_PLAN = "the-device-takes-every-plan":
        "Every plan is one that the backend accepts.",
    TICKETS_FOLLOW_SUBSCRIPTIONS = "tickets-follow-subscriptions":
        "The server keeps loaded just the chunks that the cameras' newest requests cover.",
    VALID_CALLS_SUCCEED = "valid-calls-succeed":
        "A valid call returns no error, unless a fault explains it.",
    VIEWS_CONVERGE = "views-converge":
        "Soon after the last fault, every live view has its whole world.",
    VIEWS_DRAW_IN_ORDER = "views-draw-in-order":
        "A view draws after its children, and after any view that it shows.",
    VIEWS_END_ONLY_WITH_CAUSE = "views-end-only-with-cause":
        "A view stays open until a step or a failure of its own closes it.",
}
