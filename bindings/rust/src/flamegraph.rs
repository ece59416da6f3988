//! Options for [`Report::flamegraph_with_options`](crate::Report::flamegraph_with_options).

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub title: String,
    /// Starts from the leaves.
    pub reverse_stack_order: bool,
    /// Has no effect, as the picture fits its window.
    pub image_width: Option<usize>,
}
