//! The keys by which an engine's owners, its plans and its host name things.

slotmap::new_key_type! {
    /// Names a view. It goes stale when a new view takes the name of a closed or failed one.
    pub struct ViewId;
    /// Names a model with its animation state. Several mounts may show one instance.
    pub struct InstanceId;
    /// Names a render target.
    pub struct TargetId;
    /// Names a window.
    pub struct WindowId;
}
